package manifest

import (
	"bytes"
	"encoding/binary"
	"strings"
	"unicode/utf16"
	"unicode/utf8"
)

// MaxSize bounds a file. It holds a dump of several thousand Pods.
const MaxSize = 128 << 20

const byteOrderMark = "\ufeff"

// Text decodes a UTF-8 or UTF-16 file. The result has no byte order mark, and
// its lines end in LF.
func Text(path string, data []byte) (string, error) {
	if len(data) > MaxSize {
		return "", errorAt(path, 0, "larger than the limit of %d MiB; split it into several files", MaxSize>>20)
	}
	text := string(data)
	if order := utf16Order(data); order != nil {
		if len(data)%2 != 0 {
			return "", errorAt(path, 0, "UTF-16 text that ends in the middle of a character")
		}
		units := make([]uint16, len(data)/2)
		for i := range units {
			units[i] = order.Uint16(data[2*i:])
		}
		text = string(utf16.Decode(units))
	}
	// Files joined with cat have a mark at the start of each.
	text = strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(strings.TrimPrefix(text, byteOrderMark))
	text = strings.ReplaceAll(text, "\n"+byteOrderMark, "\n")

	line := 1
	for i, r := range text {
		switch {
		case r == '\n':
			line++
		case r == utf8.RuneError && !strings.HasPrefix(text[i:], string(utf8.RuneError)):
			return "", errorAt(path, line, "byte %#x is not UTF-8; save the file as UTF-8", text[i])
		case r < ' ' && r != '\t':
			return "", errorAt(path, line, "control character %U is not allowed", r)
		}
	}
	return text, nil
}

// utf16Order recognises UTF-16 by its mark, or by a first character in ASCII.
func utf16Order(data []byte) binary.ByteOrder {
	switch {
	case len(data) < 2:
		return nil
	case bytes.HasPrefix(data, []byte{0xff, 0xfe}), data[0] != 0 && data[1] == 0:
		return binary.LittleEndian
	case bytes.HasPrefix(data, []byte{0xfe, 0xff}), data[0] == 0 && data[1] != 0:
		return binary.BigEndian
	}
	return nil
}
