package importer

import (
	"cmp"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/brunt-dev/brunt/internal/scenario/template"
)

// Correlation finds each value that came in one response and was sent in a later request. That response's step saves
// it, and the request sends the variable.
//
// A token is too long to match by chance. A short id is not, so the words around it must agree as well: 7 in
// /comments/7 is comment.id, and not the count of likes.

const digits = "0123456789"

// shortestUnusual is the length from which a value seldom comes twice by chance.
const shortestUnusual = 5

var (
	// idName matches the name of a field that identifies something.
	idName = regexp.MustCompile(`(?i:(^|[_.\[-])(ids?|uu?id|guid|slug|username|handle|number|ref|code|sku))[\[\]]*$|[a-z](Id|ID|Uuid|Slug)s?$`)
	// staticFiles are the extensions of requests that are the same for every user.
	staticFiles     = strings.Fields(".js .mjs .css .map .woff .woff2 .ttf .ico .svg .webmanifest")
	notAlphanumeric = regexp.MustCompile(`[^a-z0-9]+`)
)

func isNumber(text string) bool { return text != "" && strings.Trim(text, digits) == "" }

// isToken reports whether text is too unusual to come twice by chance.
func isToken(text string) bool {
	const shortest, shortestWithoutDigits = 8, 16
	if len(text) < shortest || strings.ContainsAny(text, " \t\n@") || strings.Contains(text, "://") {
		return false
	}
	hasBothCases := text != strings.ToLower(text) && text != strings.ToUpper(text)
	return strings.ContainsAny(text, digits) || len(text) >= shortestWithoutDigits && hasBothCases
}

func looksLikeID(segment string) bool { return isNumber(segment) || isToken(segment) }

func letters(text string) string { return notAlphanumeric.ReplaceAllString(strings.ToLower(text), "") }

// subjectOf is the thing that a name is about, in the singular: "comment" for comments, comment_id and commentIds.
func subjectOf(name string) string {
	subject := strings.TrimSuffix(strings.TrimSuffix(letters(name), "s"), "id")
	if stem, isPlural := strings.CutSuffix(subject, "ie"); isPlural && len(stem) > 3 {
		return stem + "y"
	}
	return subject
}

// correlator follows a recording from its start.
type correlator struct {
	draft  *draft
	offers map[string][]offer // by value
	// entered has the long values that were sent before any response had them. A response that has one only repeats it.
	entered map[string]bool
	// values has the recorded value of each variable.
	values map[string]string
	// typed has the texts that writes have sent, and deleted the values that any request which deletes sends.
	typed    []string
	deleted  map[string]bool
	earlier  []*call
	loggedIn bool
}

// correlate takes the index of the login, or -1.
func (d *draft) correlate(login int) {
	k := &correlator{draft: d, offers: map[string][]offer{}, entered: map[string]bool{}, values: map[string]string{}}
	k.deleted = deletedValues(d.calls)
	for i, c := range d.calls {
		isStatic := c.isStatic()
		c.rewrite(func(u use) string {
			if isStatic && u.place != inHeader {
				return ""
			}
			return k.replace(c, u)
		})
		k.loggedIn = k.loggedIn || i == login
		if isStatic {
			continue
		}
		k.noteTyped(c)
		for _, o := range offersOf(c) {
			k.addOffer(o)
		}
		k.earlier = append(k.earlier, c)
	}
}

// isStatic reports whether c asks for a file that is the same for every user.
func (c *call) isStatic() bool {
	return !c.writes() && slices.Contains(staticFiles, path.Ext(c.urlWithoutQuery()))
}

// addOffer keeps only the earliest and the latest offers of a value that many responses have, since the best is among
// those.
func (k *correlator) addOffer(o offer) {
	const earliest, latest = 4, 8
	offers := k.offers[o.value]
	if len(offers) == earliest+latest {
		offers = slices.Delete(offers, earliest, earliest+1)
	}
	k.offers[o.value] = append(offers, o)
}

var deletes = regexp.MustCompile(`(?i)delete|remove|destroy`)

func deletedValues(calls []*call) map[string]bool {
	deleted := map[string]bool{}
	for _, c := range calls {
		overridesMethod := slices.ContainsFunc(c.form, func(f pair) bool {
			return f.name == "_method" && deletes.MatchString(f.value)
		})
		isMutation := deletes.MatchString(mutationOf(c))
		if c.method == "DELETE" || deletes.MatchString(c.url) || overridesMethod || isMutation {
			for _, u := range c.values() {
				deleted[u.value] = true
			}
		}
	}
	return deleted
}

// graphQLOf returns the call's query, or "".
func graphQLOf(c *call) string {
	if c.body == nil {
		return ""
	}
	return strings.TrimSpace(gjson.Get(*c.body, "query").Str)
}

var mutationField = regexp.MustCompile(`(?:^|\})\s*mutation\b[^{]*\{\s*(?:\w+\s*:\s*)?(\w+)`)

// mutationOf returns the name of the field that a GraphQL mutation calls, or "".
func mutationOf(c *call) string {
	if m := mutationField.FindStringSubmatch(graphQLOf(c)); m != nil {
		return m[1]
	}
	return ""
}

var searches = regexp.MustCompile(`(?i)[/_:.-](search\w*|query|list|filter|find\w*)/?(\?|$)`)

// made reports whether the write whose response offers an item is the one that made it.
func (k *correlator) made(o offer) bool {
	isGraphQL := graphQLOf(o.call) != ""
	onlyReads := isGraphQL && mutationOf(o.call) == "" || !isGraphQL && searches.MatchString(o.call.url)
	return o.kind == ofJSON && o.call.writes() && !onlyReads && k.offers[o.value][0].call == o.call
}

func (k *correlator) noteTyped(c *call) {
	const shortest, longest = 3, 100
	for _, u := range c.values() {
		isText := len(u.value) >= shortest && len(u.value) <= longest && !isNumber(u.value) &&
			!isCredential(u.name, u.value)
		if c.writes() && u.place == inField && isText {
			k.typed = append(k.typed, u.value)
		}
	}
}

// piece finds a JWT, or a word that may be an id or a token, within a longer value.
var piece = regexp.MustCompile(jwt.String() + `|[\w-]+`)

// replace returns a value with variables in it, or "" if it has none.
func (k *correlator) replace(c *call, u use) string {
	if mark := k.variableFor(c, u); mark != "" || len(u.value) > maxValue {
		return mark
	}
	// Only what a response made is looked for within a value, since any text has words that a page has too.
	var before string
	replaced := piece.ReplaceAllStringFunc(u.value, func(word string) string {
		inner := use{place: inPath, name: cmp.Or(before, u.name), value: word}
		// In order(id: 7), it is the word before "id" that says what 7 is.
		if subjectOf(word) != "" {
			before = word
		}
		isArgument := strings.Contains(u.value, ":"+word) || strings.Contains(u.value, "="+word) ||
			strings.Contains(u.value, `: "`+word) ||
			u.name == "query" && strings.Contains(u.value, ": "+word)
		isNumberInProse := isNumber(word) && len(word) < shortestUnusual && strings.Contains(u.value, " ") &&
			!isArgument
		if !looksLikeID(word) || k.entered[word] || isNumberInProse {
			return word
		}
		o, rank := k.bestOffer(c, inner)
		if rank < fresh {
			return word
		}
		o.call.ended = min(o.call.ended, c.began)
		return marked(k.save(o, inner))
	})
	if replaced != u.value {
		return replaced
	}
	isID := u.place == inPath || idName.MatchString(u.name)
	if k.deleted[u.value] && isID && looksLikeID(u.value) {
		k.draft.note("A request deletes something that the journey was not seen to make, so every user sends its recorded id.")
	}
	return ""
}

// variableFor returns the mark of the variable that stands for a value, or "".
func (k *correlator) variableFor(c *call, u use) string {
	if k.entered[u.value] {
		return ""
	}
	o, rank := k.bestOffer(c, u)
	found := rank != unfit
	// An id that was turned down as an item of a list must not be found again as a piece of that list's text.
	isDeletedItem := k.deleted[u.value] && len(k.offers[u.value]) > 0 &&
		(u.place == inPath || idName.MatchString(u.name))
	if !found && isToken(u.value) && !isDeletedItem {
		o, found = k.searchText(u.value)
	}
	if !found {
		k.entered[u.value] = len(u.value) >= shortestUnusual && len(k.offers[u.value]) == 0
		return ""
	}
	// Clocks may disagree by a little, but a response comes before the request that uses it.
	o.call.ended = min(o.call.ended, c.began)
	k.makeUnique(o)
	name := k.save(o, u)
	switch {
	case u.isNumber && !o.isNumber:
		return marked("number " + name)
	case u.isString && o.isNumber:
		return marked("string " + name)
	}
	return marked(name)
}

// The ranks of offers, from the least fit.
const (
	unfit = iota
	inexact
	fit
	// fresh is a token of a page or a cookie. The latest is best, since a site may change it at any time.
	fresh
	freshWithItsName
	// created is in the response to a write. The earliest is best, since that made it.
	created
)

func (k *correlator) bestOffer(c *call, u use) (best offer, bestRank int) {
	offers := k.offers[u.value]
	for i, o := range offers {
		rank := k.rank(c, u, o)
		if rank == inexact && bestRank < fit {
			o, rank = k.settleInexact(&offers[i])
		}
		overlaps := o.call.ended > c.began
		isSaved := slices.ContainsFunc(best.call.savesOrNil(), best.isSavedBy)
		staysFirst := bestRank == created || bestRank <= fit && isSaved
		winsTie := rank == bestRank && rank != unfit && !overlaps && !staysFirst
		if rank > bestRank || winsTie {
			best, bestRank = o, rank
		}
	}
	return best, bestRank
}

// settleInexact tries to make an offer exact. Failing that, another item will do only where each user has a list of
// their own, and nothing is deleted.
func (k *correlator) settleInexact(o *offer) (offer, int) {
	if !o.lacksAnchor {
		exact, found := anchored(*o, k.typed)
		if found {
			return exact, fit
		}
		o.lacksAnchor = true
	}
	isPageToken := o.kind == ofPage && isToken(o.value)
	if k.deleted[o.value] || !k.loggedIn || isPageToken {
		return *o, unfit
	}
	return *o, inexact
}

func (c *call) savesOrNil() []save {
	if c == nil {
		return nil
	}
	return c.saves
}

func (o offer) isSavedBy(s save) bool { return slices.Equal(s.from, o.from) }

func (k *correlator) rank(c *call, u use, o offer) int {
	isSameField := o.kind == ofPage && o.name == u.name && u.place == inField
	varies := strings.ContainsAny(u.value, digits) || isToken(u.value)
	if !isToken(u.value) && !(isSameField && varies) && !isSameID(c, u, o) {
		return unfit
	}
	isFormToken := o.kind == ofPage && !idName.MatchString(o.name)
	switch {
	case o.isInexact:
		return inexact
	case o.inList && k.deleted[o.value] && !isFormToken && !k.made(o):
		// Whatever has that place in another user's list must not be deleted.
		return inexact
	case isSameField:
		return freshWithItsName
	case o.kind == ofCookie || o.kind == ofPage && isToken(u.value):
		return fresh
	case o.call.writes() && !o.inList && o.kind != ofLink && o.kind != ofPage:
		return created
	}
	return fit
}

// isSameID reports whether a short value is likely to be the id that a response had.
func isSameID(c *call, u use, o offer) bool {
	const shortestAlone = 5
	isSentAsID := u.place == inPath && u.name != "" || u.place == inField && idName.MatchString(u.name)
	isSegment := o.kind == ofLink || o.kind == ofLocation
	isGivenAsID := idName.MatchString(o.name) || isSegment && isNumber(o.value) ||
		o.kind == ofLocation && o.madeFrom() != ""
	if !isSentAsID || !isGivenAsID {
		return false
	}
	if len(u.value) >= shortestAlone || !isNumber(u.value) && o.call.writes() {
		return true
	}
	subjects := []string{subjectOf(u.name)}
	if subjects[0] == "" {
		address, _, _ := strings.Cut(c.url[len(originOf(c.url)):], "?")
		subjects = strings.Split(address, "/")
	}
	// A field such as author_id says by its name what it is of, and one named id is of what is around it.
	about := subjectOf(o.name)
	return slices.ContainsFunc(subjects, func(word string) bool {
		subject := subjectOf(word)
		if subject == "" || about != "" {
			return subject != "" && subject == about
		}
		return slices.ContainsFunc(wordsOf(o.context), func(around string) bool { return subjectOf(around) == subject })
	})
}

// searchText looks through the latest responses.
func (k *correlator) searchText(token string) (offer, bool) {
	const maxSearched = 50
	for _, c := range slices.Backward(k.earlier[max(len(k.earlier)-maxSearched, 0):]) {
		if o, found := offerInText(c, token); found {
			return o, true
		}
	}
	return offer{}, false
}

// madeFrom returns the text in a write that the offered value was made of, as a slug is of a title, or "".
func (o offer) madeFrom() string {
	const shortest = 3
	if !o.call.writes() {
		return ""
	}
	for _, u := range o.call.values() {
		start := letters(u.value)
		isText := u.place == inField && len(start) >= shortest && !isNumber(start)
		if isText && strings.HasPrefix(letters(o.value), start) {
			return u.value
		}
	}
	return ""
}

// makeUnique varies the text that an id was made of, since two users can't both have that id.
func (k *correlator) makeUnique(o offer) {
	text := o.madeFrom()
	if text == "" || o.kind != ofLocation && !idName.MatchString(o.name) {
		return
	}
	o.call.rewrite(func(u use) string {
		if u.place != inField || u.value != text {
			return ""
		}
		return text + marked("text 8")
	})
}

// save has the offer's step save it, and returns the variable's name.
func (k *correlator) save(o offer, u use) string {
	if i := slices.IndexFunc(o.call.saves, o.isSavedBy); i >= 0 {
		return o.call.saves[i].name
	}
	stem := variableStem(o, u)
	name := stem
	for n := 2; k.values[name] != "" && k.values[name] != o.value; n++ {
		name = fmt.Sprint(stem, "_", n)
	}
	isTaken := func(s save) bool { return s.name == name }
	for slices.ContainsFunc(o.call.saves, isTaken) {
		name += "_"
	}
	k.values[name] = o.value
	o.call.saves = append(o.call.saves, save{name, o.from})
	return name
}

func variableStem(o offer, u use) string {
	stem := o.name
	isPlainID := subjectOf(o.name) == "" || o.kind == ofLink || o.kind == ofLocation
	switch {
	case u.place == inPath && isPlainID:
		stem = subjectOf(u.name) + "_id"
	case u.place == inHeader && !isCredential(o.name, ""):
		// The name keeps it out of what a dry run shows.
		stem += "_token"
	case isPlainID:
		stem = u.name
	}
	return scenarioName(cmp.Or(stem, "value"))
}

// scenarioName makes a name that a scenario allows for a variable.
func scenarioName(text string) string {
	name := strings.Join(wordsOf(text), "_")
	isReserved := name == "env" || name == "status" || slices.Contains(template.Functions, name)
	if name == "" || isReserved || isNumber(name[:1]) {
		return strings.TrimSuffix("saved_"+name, "_")
	}
	return name
}
