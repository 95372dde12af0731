package manifest

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"
)

// parseJSON reads a stream of JSON values. The YAML parser would refuse some:
// several in a row, surrogate pairs, and very long keys.
func parseJSON(path, text string) (roots []*node, _ error) {
	err := newJSONParser(path, strings.NewReader(text), 1).each(func(root *node) error {
		roots = append(roots, root)
		return nil
	})
	return roots, err
}

var newline = []byte("\n")

type jsonParser struct {
	path    string
	decoder *json.Decoder
	// line is the line at offset, which is the end of the last token.
	line   int
	offset int64
	// unparsed is what the decoder has read beyond offset.
	unparsed bytes.Buffer
	// size counts the bytes of the tokens of the current top value.
	size int

	// defersItems asks for the items of what may be a List to be put in deferred.
	defersItems bool
	deferred    *deferredItems
	// key is the one that was read last.
	key string
}

// newJSONParser reads a text that starts on a line of a file.
func newJSONParser(path string, text io.Reader, line int) *jsonParser {
	p := &jsonParser{path: path, line: line}
	p.decoder = json.NewDecoder(io.TeeReader(text, &p.unparsed))
	p.decoder.UseNumber()
	return p
}

// each hands over the top values, and stops at the first error.
func (p *jsonParser) each(add func(*node) error) error {
	for {
		p.size = 0
		root, err := p.value(0)
		switch {
		case errors.Is(err, io.EOF) && p.size == 0:
			return nil
		case errors.Is(err, io.EOF):
			return errorAt(p.path, p.line, "not valid JSON: %w", io.ErrUnexpectedEOF)
		case p.size > MaxSize:
			return tooLarge(p.path, p.line)
		case err != nil:
			return errorAt(p.path, p.line, "not valid JSON: %w", err)
		}
		if err := add(root); err != nil {
			return err
		}
	}
}

// advance moves to the decoder's offset, and returns by how many bytes.
func (p *jsonParser) advance() int {
	passed := p.unparsed.Next(int(p.decoder.InputOffset() - p.offset))
	p.offset += int64(len(passed))
	p.line += bytes.Count(passed, newline)
	return len(passed)
}

func (p *jsonParser) token() (json.Token, error) {
	token, err := p.decoder.Token()
	size := p.advance()
	if err == nil {
		p.size += size
	}
	if p.size > MaxSize {
		return nil, tooLarge(p.path, p.line)
	}
	return token, err
}

func (p *jsonParser) value(depth int) (*node, error) {
	if depth > maxDepth {
		return nil, fmt.Errorf("nested deeper than the limit of %d levels", maxDepth)
	}
	token, err := p.token()
	if err != nil {
		return nil, err
	}
	switch token {
	case json.Delim('{'):
		return p.object(depth)
	case json.Delim('['):
		if p.defersItems && (depth == 0 || depth == 1 && p.key == "items") {
			return p.deferArray()
		}
		return p.array(depth)
	}
	value, err := typeNumbers(token)
	return &node{value: value, line: p.line}, err
}

// typeNumbers gives the numbers in a decoded value the types of a Document's, in place.
func typeNumbers(value any) (_ any, err error) {
	switch value := value.(type) {
	case json.Number:
		if decimalInteger.MatchString(value.String()) {
			return integer(value.String()), nil
		}
		f, err := value.Float64()
		if err != nil {
			return nil, fmt.Errorf("the number %s is out of range", value)
		}
		return float(f), nil
	case map[string]any:
		for key, member := range value {
			if value[key], err = typeNumbers(member); err != nil {
				return nil, err
			}
		}
	case []any:
		for i, item := range value {
			if value[i], err = typeNumbers(item); err != nil {
				return nil, err
			}
		}
	}
	return value, nil
}

func (p *jsonParser) object(depth int) (*node, error) {
	object := newObject(p.line)
	for p.decoder.More() {
		key, err := p.token()
		if err != nil {
			return nil, err
		}
		name, _ := key.(string)
		line := p.line
		p.key = name
		value, err := p.value(depth + 1)
		if err != nil {
			return nil, err
		}
		object.set(p.path, name, line, value)
	}
	_, err := p.token()
	return object, err
}

func (p *jsonParser) array(depth int) (*node, error) {
	line := p.line
	var items []*node
	for p.decoder.More() {
		item, err := p.value(depth + 1)
		if err != nil {
			return nil, err
		}
		items = append(items, item)
	}
	_, err := p.token()
	return newArray(line, items), err
}
