package output

import (
	"io"
	"os"
	"strconv"
	"strings"
	"unicode"

	"golang.org/x/term"
)

// Palette colours text, if it is true.
type Palette bool

// PaletteFor colours only a terminal, and honours NO_COLOR.
func PaletteFor(w io.Writer) Palette {
	return Palette(IsTerminal(w) && os.Getenv("NO_COLOR") == "" && os.Getenv("TERM") != "dumb")
}

// IsTerminal reports whether a reader or writer is a terminal.
func IsTerminal(stream any) bool {
	file, ok := stream.(*os.File)
	return ok && term.IsTerminal(int(file.Fd()))
}

// Red marks a failure.
func (p Palette) Red(text string) string { return p.paint("31", text) }

// Green marks a success.
func (p Palette) Green(text string) string { return p.paint("32", text) }

// Yellow marks a warning.
func (p Palette) Yellow(text string) string { return p.paint("33", text) }

func (p Palette) paint(code, text string) string {
	if !p {
		return text
	}
	return "\x1b[" + code + "m" + text + "\x1b[0m"
}

// Printable makes text from a file or a cluster safe to show on one line: what a
// terminal would obey, line breaks included, is written as a Go escape.
func Printable(text string) string { return escapeControls(text, "") }

// PrintableLines is Printable for text that may keep its line breaks and tabs.
func PrintableLines(text string) string { return escapeControls(text, "\n\t") }

func isControl(r rune) bool {
	return unicode.In(r, unicode.Cc, unicode.Bidi_Control, unicode.Zl, unicode.Zp)
}

func escapeControls(text, keep string) string {
	var out strings.Builder
	for _, r := range text {
		if isControl(r) && !strings.ContainsRune(keep, r) {
			out.WriteString(strings.Trim(strconv.QuoteRuneToASCII(r), "'"))
		} else {
			out.WriteRune(r)
		}
	}
	return out.String()
}
