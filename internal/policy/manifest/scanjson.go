package manifest

import (
	"bytes"
	"encoding/json"
	"io"

	"sluice.dev/sluice/internal/policy/spool"
)

// scanJSON hands over each value, and in place of a List each of its items.
func scanJSON(path string, text io.Reader, add func(*node)) error {
	p := newJSONParser(path, text, 1)
	p.defersItems = true
	return p.each(func(root *node) error {
		deferred := p.deferred
		p.deferred = nil
		if deferred == nil || deferred.array != root && deferred.array != root.fields["items"] {
			add(root)
			return nil
		}
		fields, _ := root.value.(map[string]any)
		if _, isList := itemKindOf(fields); isList || deferred.array == root {
			return deferred.parse(path, func(item *node) {
				completeItem(fields, item)
				add(item)
			})
		}
		// The items are an ordinary field after all.
		if deferred.size > MaxSize {
			return tooLarge(path, root.line)
		}
		var items []*node
		if err := deferred.parse(path, func(item *node) { items = append(items, item) }); err != nil {
			return err
		}
		delete(root.fields, "items")
		root.set(path, "items", deferred.array.line, newArray(deferred.array.line, items))
		add(root)
		return nil
	})
}

// deferredItems are the text of what may be the items of a List. They wait for the
// end of their object, since kubectl prints the kind after them.
type deferredItems struct {
	// array stands in for the items, and is empty.
	array *node
	texts spool.Spool
	lines []int
	size  int
}

// deferArray is array, except that it keeps the items as text.
func (p *jsonParser) deferArray() (*node, error) {
	deferred := &deferredItems{array: newArray(p.line, nil)}
	p.deferred = deferred
	var text json.RawMessage
	for p.decoder.More() {
		if err := p.decoder.Decode(&text); err != nil {
			return nil, p.locateInItem(err)
		}
		p.advance()
		deferred.texts.Add(text)
		deferred.lines = append(deferred.lines, p.line-bytes.Count(text, newline))
		deferred.size += len(text)
	}
	_, err := p.token()
	return deferred.array, err
}

// locateInItem moves the line to the fault that the decoder found in the next item.
func (p *jsonParser) locateInItem(err error) error {
	p.advance()
	item := newJSONParser(p.path, &p.unparsed, p.line)
	if _, exact := item.value(0); exact != nil {
		p.line = item.line
		return exact
	}
	return err
}

func (d *deferredItems) parse(path string, add func(*node)) error {
	for i, text := range d.texts.All() {
		err := newJSONParser(path, bytes.NewReader(text), d.lines[i]).each(func(item *node) error {
			add(item)
			return nil
		})
		if err != nil {
			return err
		}
	}
	return nil
}
