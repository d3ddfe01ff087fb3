package redact

import (
	_ "embed"
	"math"
	"strings"
)

// This file tells a token of one case with separators in it from a slug or a name, such as a metric's. It encodes the
// text in two ways: as random bytes of its alphabet, and as pieces that are words, numbers or short codes. A text is a
// slug only if the second way is shorter by a margin.

// The margins, in bits. These and the costs below are fitted, and TestLeakRates and TestHarmlessRates hold them in
// place from the two sides.
const (
	minSlugSavings = 5
	minCoreSavings = 1 // for what is left of a slug without the words at its ends
	noDigitSavings = 3 // granted to a text with no digit, since few tokens have none
)

// The bits that choose the form of a piece.
const (
	wordFormBits         = 0.5
	shortWordFormBits    = 9 // which also choose the word
	syllableFormBits     = 5
	abbreviationFormBits = 5
	numberFormBits       = 5
	hexFormBits          = 8
	codeFormBits         = 7
	emptyPieceBits       = 11
)

// The bits for each byte of a piece.
const (
	decimalBits      = 3.32
	hexBits          = 4
	abbreviationBits = 5.4
	codeBits         = 5.47
	maxEnglishBits   = 8 // so that one odd letter does not outweigh a word
)

// The bits for what joins the parts of a slug.
const (
	joinBits           = 4 // for a number and letters with no separator between them
	otherSeparatorBits = 5 // for a separator that differs from the one before it
)

// isRandomOfOneCase reports whether a segment is a token, or has one between words such as those of sk_live_.
func isRandomOfOneCase(segment string) bool {
	if all(segment, isAlphanumeric) || !some(segment, isLetter) || isNamedID(segment) {
		return false
	}
	if slugSavings(segment) < minSlugSavings {
		return true
	}
	core := trimWords(segment)
	return slugSavings(core) < minCoreSavings
}

// isNamedID reports whether a segment is a word and then a code too short for a token, as in order_8f3kq2m9x1z7w4.
func isNamedID(segment string) bool {
	const maxIDLength = 16
	idStart := skipBack(segment, len(segment), isAlphanumeric)
	name, id := segment[:max(idStart-1, 0)], segment[idStart:]
	if len(id) > maxIDLength || !some(id, isDigit) || !isEnglish(name) {
		return false
	}
	return isShortWord(name) || bitsPerByte(name) <= wordBits
}

// trimWords removes the pieces that are words from both ends of a segment, for as long as a token could remain.
func trimWords(segment string) string {
	for {
		end := skip(segment, 0, isAlphanumeric)
		if len(segment)-end <= minTokenLength || !isPlainPiece(segment[:end]) {
			break
		}
		segment = segment[end+1:]
	}
	for {
		start := skipBack(segment, len(segment), isAlphanumeric)
		if start <= minTokenLength || !isPlainPiece(segment[start:]) {
			return segment
		}
		segment = segment[:start-1]
	}
}

// isPlainPiece reports whether a piece is a word, or short enough to be a prefix such as "sk".
func isPlainPiece(piece string) bool {
	const maxPrefixLength = 4
	return all(piece, isLetter) && (len(piece) <= maxPrefixLength || bitsPerByte(piece) <= wordBits)
}

// slugSavings returns how many fewer bits text takes as a slug than as random bytes.
func slugSavings(text string) float64 {
	savings := float64(len(text)) * randomBits(text)
	if !some(text, isDigit) {
		savings += noDigitSavings
	}
	var separator byte
	for start := 0; start <= len(text); {
		end := skip(text, start, isAlphanumeric)
		savings -= pieceBits(text[start:end])
		if end < len(text) {
			if separator != 0 && text[end] != separator {
				savings -= otherSeparatorBits
			}
			separator = text[end]
		}
		start = end + 1
	}
	return savings
}

// randomBits returns the bits for each byte of random text in the smallest usual alphabet that text fits.
func randomBits(text string) float64 {
	const separators = 2
	isPastHex := func(c byte) bool { return isLetter(c) && !isHex(c) }
	switch {
	case !some(text, isPastHex):
		return math.Log2(16 + separators)
	case !some(text, isDigit):
		return math.Log2(26 + separators)
	}
	return math.Log2(36 + separators)
}

// pieceBits returns the bits for a piece of letters and digits, in the form that takes the fewest.
func pieceBits(piece string) float64 {
	if piece == "" {
		return emptyPieceBits
	}
	length := float64(len(piece))
	bits := min(wordsAndNumbersBits(piece), codeFormBits+length*codeBits)
	if all(piece, isHex) {
		bits = min(bits, hexFormBits+length*hexBits)
	}
	return bits
}

// wordsAndNumbersBits returns the bits for a piece such as "sha256sum".
func wordsAndNumbersBits(piece string) (bits float64) {
	for start := 0; start < len(piece); {
		if start > 0 {
			bits += joinBits
		}
		end := skip(piece, start, isDigit)
		if end > start {
			bits += numberFormBits + float64(end-start)*decimalBits
		} else {
			end = skip(piece, start, isLetter)
			bits += lettersBits(piece[start:end])
		}
		start = end
	}
	return bits
}

// lettersBits returns the bits for letters as English, as a word of another language or as an abbreviation.
func lettersBits(letters string) float64 {
	if isShortWord(letters) {
		return shortWordFormBits
	}
	english := wordFormBits + englishBits(letters)
	syllables := float64(syllableFormBits)
	var previous byte
	for i := range len(letters) {
		syllables += syllableBits(previous, letters[i])
		previous = letters[i]
	}
	abbreviation := abbreviationFormBits + float64(len(letters))*abbreviationBits
	return min(english, syllables, abbreviation)
}

// triples has a line for each two letters, with a dot for the edge of a word. After them and a space, it has a
// hexadecimal digit for each letter that may follow, and for the word's end: the bits that it takes.
//
//go:generate go run triples_gen.go
//go:embed triples.txt
var triples string

// triple looks three bytes up in triples. A byte that is no letter stands for the edge of a word.
func triple(first, second, third byte) float64 {
	const symbols = wordEdge + 1
	const labelLength = len("ab ")
	lineLength := len(triples) / (symbols * symbols)
	line := int(letterIndex(first))*symbols + int(letterIndex(second))
	bits := hexValue(triples[line*lineLength+labelLength+int(letterIndex(third))])
	return min(float64(bits), maxEnglishBits)
}

// englishBits returns the bits for letters as one English word, or as several with nothing between them.
func englishBits(letters string) float64 {
	// These are the fewest bits for the letters so far if the last one begins a word, and if it does not.
	begun, continued := triple(0, 0, letters[0]), math.Inf(1)
	var earlier byte
	for i := 1; ; i++ {
		previous := letters[i-1]
		ended := min(begun+triple(0, previous, 0), continued+triple(earlier, previous, 0))
		if i == len(letters) {
			return ended
		}
		continued = min(begun+triple(0, previous, letters[i]), continued+triple(earlier, previous, letters[i]))
		begun = ended + triple(0, 0, letters[i])
		earlier = previous
	}
}

// syllableBits returns the bits for a letter in a language of which we know only that vowels and consonants alternate.
func syllableBits(previous, c byte) float64 {
	const vowelBits, consonantBits = 2.6, 4.3
	const alternateBits, repeatBits = 0.5, 2
	bits := consonantBits
	if isVowel(c) {
		bits = vowelBits
	}
	if previous != 0 && isVowel(c) == isVowel(previous) {
		return bits + repeatBits
	}
	return bits + alternateBits
}

func isVowel(c byte) bool { return strings.IndexByte("aeiouy", toLower(c)) >= 0 }

// isEnglish reports whether text is a lowercase word that base64 would hardly ever spell.
func isEnglish(text string) bool {
	const base64Bits, minSavings, minLength = 6, 4, 5
	if !all(text, isLower) {
		return false
	}
	if len(text) < minLength {
		return isShortWord(text)
	}
	return float64(len(text))*base64Bits-englishBits(text) >= minSavings
}

// shortWords are usual in a path and as the prefix of an id. Spelling alone says little about so short a word.
var shortWords = newPrefixSet(strings.Fields(`
	acct add ads api app apps auth bin blob blog book bot bots call card cart case cdn chat clip code copy cus cust
	data deal dev dir doc docs edit env evt faq feed file form game geo get head help home host hub icon img info
	inv item job jobs join json key keys lib like link list live log logs mail main map maps menu meta msg new news
	node note open ord org orgs page pay pic pin plan play pod pods poll post prod pub raw read ref repo req rest
	room rpc run runs save send set shop show site sku src stat step sub svc sync tag tags task team test tmp tree
	trip txn type url user usr var view web wiki www zone`)...)

func isShortWord(word string) bool {
	return word != "" && isOneOf(word, shortWords[letterIndex(word[0])])
}
