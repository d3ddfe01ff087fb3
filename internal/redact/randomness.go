package redact

// This file tells random text from words. It counts the bits that it takes to encode a text with a code made for names
// and slugs. Those take about 4 bits for each character, and random text takes 6 to 9.

// wordEdge is the row of pairBits for the start of a word, and the column for its end.
const wordEdge = 26

// pairBits has a row for each letter, and in it a hexadecimal digit for each letter that may follow: the negative
// binary logarithm of how often it does, rounded and capped at 12. The counts are of the words in the comments of Go's
// standard library, each weighted by the square root of its frequency.
var pairBits = [wordEdge + 1]string{
	"c544c75b5b6353c5b34366986a6", // a
	"36782cac45c2aa48c556389c5a5", // b
	"3c593a735c448b2885735aab7c4", // c
	"5a85289c38c6985ac65958ab7b1", // d
	"584366798ba55395733586758c2", // e
	"4b88349c2cc48838c4654c9c6c3", // f
	"5c6a39654cb67448c45859ac991", // g
	"2ca92c9b3cc97839c5746cab8a3", // h
	"5645555cca845236a543c5c7c68", // i
	"388628885878883788382888885", // j
	"58b7286b3ba7858898397b8b7b2", // k
	"4885289a3c93aa38c855579c3b3", // l
	"258729aa3c875843cb5859bc9c4", // m
	"4944463a4a6776589943669c7b3", // n
	"7645766b6c654255c3544558bb4", // o
	"3a873a864c849b34c3545cbb7c4", // p
	"998999999996989896690999994", // q
	"386627693b675648c545568c6c3", // r
	"5b5b38a54c768855aa435b7c6b1", // s
	"4b7828a43cc68a47c4465c895b2", // t
	"5556466c5cb44274c333bcc8c87", // u
	"3c8a1cac3ccc9959aa8caccc9c5", // v
	"39883a833ba68438b458bb7bab3", // w
	"4a4a39973aa87982a99398a76a2", // x
	"99696ca95cc66574c645ac7cc91", // y
	"398719993999995798998999754", // z
	"45344555488545548434565a99c", // the start of a word
}

// The bits for what pairBits doesn't cover.
const (
	capitalBits          = 2 // to begin a word with a capital, or to change case within one
	maxAcronymBits       = 7 // for a capital after a capital, since acronyms are not spelled like words
	digitBits            = 4 // for a digit after anything but a letter
	digitAfterLetterBits = 8
	letterAfterDigitBits = 4 // besides those for starting a word
	separatorBits        = 3 // for a separator after anything but a letter
	shortWordBits        = 3 // besides, for a word of one or two letters
)

// maxAcronymLength is the most capitals in a row that are taken for an acronym, and not for a word.
const maxAcronymLength = 5

// bitsPerByte is the mean number of bits that a byte of text takes. The text must not be empty.
func bitsPerByte(text string) float64 {
	total := 0
	for i := range len(text) {
		total += bitsAt(text, i)
		if endsShortWord(text, i) {
			total += shortWordBits
		}
	}
	return float64(total) / float64(len(text))
}

// endsShortWord reports whether text[i] is the last letter of a word of one or two. Random text changes case so often
// that it is full of those.
func endsShortWord(text string, i int) bool {
	continues := func(i int) bool {
		if i <= 0 || i >= len(text) {
			return false
		}
		return isLetter(text[i-1]) && isLower(text[i]) || isUpper(text[i-1]) && isUpper(text[i])
	}
	return isLetter(text[i]) && !continues(i+1) && !(continues(i) && continues(i-1))
}

// bitsAt is the number of bits that text[i] takes, given the bytes before it.
func bitsAt(text string, i int) int {
	var earlier, previous byte
	if i > 0 {
		previous = text[i-1]
	}
	if i > 1 {
		earlier = text[i-2]
	}
	c := text[i]
	switch {
	case i >= maxAcronymLength && all(text[i-maxAcronymLength:i+1], isUpper):
		return pair(previous, c)
	case isLetter(c):
		return letterBits(earlier, previous, c)
	case isDigit(c) && isLetter(previous):
		return digitAfterLetterBits
	case isDigit(c):
		return digitBits
	case isLetter(previous):
		return pair(previous, c)
	}
	return separatorBits
}

func letterBits(earlier, previous, c byte) int {
	switch {
	case isDigit(previous):
		return letterAfterDigitBits + pair(0, c)
	case isLower(previous) && isUpper(c):
		return capitalBits + pair(previous, 0) + pair(0, c)
	case isUpper(previous) && isUpper(c) && isLower(earlier):
		return capitalBits + maxAcronymBits
	case isUpper(previous) && isUpper(c):
		return min(pair(previous, c), maxAcronymBits)
	case isUpper(previous) && isUpper(earlier):
		return capitalBits + pair(0, previous) + pair(previous, c)
	case isUpper(c):
		return capitalBits + pair(0, c)
	}
	return pair(previous, c)
}

// pair looks two bytes up in pairBits. A byte that is no letter stands for the edge of a word.
func pair(first, second byte) int {
	return int(hexValue(pairBits[letterIndex(first)][letterIndex(second)]))
}

func letterIndex(c byte) byte {
	if isLetter(c) {
		return toLower(c) - 'a'
	}
	return wordEdge
}

func hexValue(c byte) byte {
	if isDigit(c) {
		return c - '0'
	}
	return toLower(c) - 'a' + 10
}
