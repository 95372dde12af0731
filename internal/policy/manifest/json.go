package manifest

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"
)

// parseJSON reads a stream of JSON values. The YAML parser would refuse some:
// several in a row, surrogate pairs, and very long keys.
func parseJSON(path, text string) ([]*node, error) {
	p := jsonParser{path: path, text: text, decoder: json.NewDecoder(strings.NewReader(text)), line: 1}
	p.decoder.UseNumber()
	var roots []*node
	for strings.TrimLeft(text[p.offset:], " \t\n") != "" {
		root, err := p.value(0)
		if errors.Is(err, io.EOF) {
			err = io.ErrUnexpectedEOF
		}
		if err != nil {
			return roots, errorAt(path, p.line, "not valid JSON: %w", err)
		}
		roots = append(roots, root)
	}
	return roots, nil
}

type jsonParser struct {
	path, text string
	decoder    *json.Decoder
	// line is the line at offset, which is the end of the last token.
	offset, line int
}

func (p *jsonParser) token() (json.Token, error) {
	token, err := p.decoder.Token()
	offset := int(p.decoder.InputOffset())
	p.line += strings.Count(p.text[p.offset:offset], "\n")
	p.offset = offset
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
		return p.array(depth)
	}
	if number, ok := token.(json.Number); ok {
		if decimalInteger.MatchString(number.String()) {
			token = integer(number.String())
		} else if f, err := number.Float64(); err == nil {
			token = float(f)
		} else {
			return nil, fmt.Errorf("the number %s is out of range", number)
		}
	}
	return &node{value: token, line: p.line}, nil
}

func (p *jsonParser) object(depth int) (*node, error) {
	object := newObject(p.line)
	for p.decoder.More() {
		key, err := p.token()
		if err != nil {
			return nil, err
		}
		line := p.line
		value, err := p.value(depth + 1)
		if err != nil {
			return nil, err
		}
		object.set(p.path, fmt.Sprint(key), line, value)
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
