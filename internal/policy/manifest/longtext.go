package manifest

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"iter"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"sluice.dev/sluice/internal/policy/spool"
)

const (
	// MaxScanSize bounds a file that is scanned. It holds a dump of the 150,000 Pods
	// that a cluster is designed for.
	MaxScanSize int64 = 2 << 30
	chunkSize         = 256 << 10
)

// longText is what Text makes of a file, kept compressed. It can be read many
// times, even if it came from a pipe.
type longText struct{ chunks spool.Spool }

func readLongText(path string, source io.Reader) (*longText, error) {
	chunks := bufio.NewScanner(transform.NewReader(source, unicode.BOMOverride(transform.Nop)))
	chunks.Buffer(make([]byte, chunkSize), MaxSize)
	chunks.Split(splitChunk)
	text, line, size := new(longText), 1, int64(0)
	for chunks.Scan() {
		size += int64(len(chunks.Bytes()))
		if size > MaxScanSize {
			return nil, errorAt(path, 0, "larger than the limit of %d GiB; split it into several files", MaxScanSize>>30)
		}
		chunk := chunks.Text()
		if text.chunks.Len() == 0 {
			chunk = strings.TrimPrefix(chunk, byteOrderMark)
		}
		chunk = normalizeLines(chunk)
		if err := checkCharacters(path, chunk, line); err != nil {
			return nil, err
		}
		line += strings.Count(chunk, "\n")
		text.chunks.Add([]byte(chunk))
	}
	if errors.Is(chunks.Err(), bufio.ErrTooLong) {
		return nil, tooLarge(path, line)
	}
	return text, fileError(path, chunks.Err())
}

// splitChunk ends a chunk after an ASCII character that is no line break. That parts
// no character, no CR from its LF, and no line break from a byte order mark.
func splitChunk(data []byte, atEOF bool) (advance int, chunk []byte, _ error) {
	if len(data) == 0 || len(data) < chunkSize && !atEOF {
		return 0, nil, nil
	}
	if atEOF {
		return len(data), data, nil
	}
	end := bytes.LastIndexFunc(data, func(r rune) bool { return r < utf8.RuneSelf && r != '\r' && r != '\n' }) + 1
	if end == 0 {
		return 0, nil, nil
	}
	return end, data[:end], nil
}

// start returns the first chunk that is not blank.
func (t *longText) start() string {
	for _, chunk := range t.chunks.All() {
		if len(bytes.TrimSpace(chunk)) > 0 {
			return string(chunk)
		}
	}
	return ""
}

func (t *longText) reader() io.Reader {
	position := 0
	return &pieceReader{next: func() ([]byte, bool) {
		if position == t.chunks.Len() {
			return nil, false
		}
		position++
		return t.chunks.At(position - 1), true
	}}
}

// lines returns each line with its line break.
func (t *longText) lines() iter.Seq[string] {
	return func(yield func(string) bool) {
		reader := bufio.NewReader(t.reader())
		for {
			line, _ := reader.ReadString('\n') // the only error is the end
			if line == "" || !yield(line) {
				return
			}
		}
	}
}

// pieceReader reads the pieces that next gives, until it has no more.
type pieceReader struct {
	next func() (piece []byte, more bool)
	rest []byte
}

func (r *pieceReader) Read(into []byte) (int, error) {
	for len(r.rest) == 0 {
		piece, more := r.next()
		if !more {
			return 0, io.EOF
		}
		r.rest = piece
	}
	n := copy(into, r.rest)
	r.rest = r.rest[n:]
	return n, nil
}
