package manifest

import (
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// MaxSize bounds what is parsed in one piece. It holds a dump of several thousand Pods.
const MaxSize = 128 << 20

const byteOrderMark = "\ufeff"

// Text decodes a file that is UTF-8, or UTF-16 with a byte order mark. The result
// has no mark, and its lines end in LF.
func Text(path string, data []byte) (string, error) {
	if len(data) > MaxSize {
		return "", errorAt(path, 0, "larger than the limit of %d MiB; split it into several files", MaxSize>>20)
	}
	// Without a mark the bytes pass through, so that the check below can name a wrong one.
	text, _, err := transform.String(unicode.BOMOverride(transform.Nop), string(data))
	if err != nil {
		return "", &Error{Path: path, Err: err}
	}
	text = normalizeLines(strings.TrimPrefix(text, byteOrderMark))
	if err := checkCharacters(path, text, 1); err != nil {
		return "", err
	}
	return text, nil
}

func normalizeLines(text string) string {
	text = strings.ReplaceAll(text, "\r\n", "\n")
	text = strings.ReplaceAll(text, "\r", "\n")
	// Files joined with cat have a mark at the start of each.
	return strings.ReplaceAll(text, "\n"+byteOrderMark, "\n")
}

// checkCharacters checks a text that starts on a line of a file.
func checkCharacters(path, text string, line int) error {
	for i, r := range text {
		switch {
		case r == '\n':
			line++
		case r == utf8.RuneError && !strings.HasPrefix(text[i:], string(utf8.RuneError)):
			return errorAt(path, line, "byte %#x is not UTF-8; save the file as UTF-8", text[i])
		case r == 0:
			return errorAt(path, line, "control character U+0000 is not allowed; if the file is UTF-16 without a byte order mark, save it as UTF-8")
		case r < ' ' && r != '\t':
			return errorAt(path, line, "control character %U is not allowed", r)
		}
	}
	return nil
}
