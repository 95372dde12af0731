package manifest

import (
	"bytes"
	"errors"
	"io"
	"strings"
)

// smallFile is the size up to which Scan parses a file in one piece. Parsing takes
// about a hundred times a text's size in memory.
const smallFile = 1 << 20

// Scan is Read for more objects than memory holds. It hands each over as it is
// parsed, also from within a List. A file may have MaxScanSize, and each object in it MaxSize.
func Scan(paths []string, stdin io.Reader, each func(Document)) (warnings []string, _ error) {
	return readFiles(paths, stdin, func(name string, source io.Reader) (int, error) {
		start, err := io.ReadAll(io.LimitReader(source, smallFile))
		if err != nil {
			return 0, fileError(name, err)
		}
		c := &collector{path: name, each: each}
		if len(start) < smallFile {
			return c.finish(c.parse(start))
		}
		text, err := readLongText(name, io.MultiReader(bytes.NewReader(start), source))
		if err != nil {
			return 0, err
		}
		return c.finish(c.scan(text))
	})
}

// collector turns the top values of one file into documents.
type collector struct {
	path string
	each func(Document)
	// seen counts the documents of this pass over the file, and given those of all passes.
	seen, given int
	faults      []error
}

func (c *collector) add(n *node) {
	if items, isList := listItems(n); isList {
		for _, item := range items {
			c.add(item)
		}
	} else if object, isObject := n.value.(map[string]any); isObject {
		c.seen++
		if c.seen > c.given {
			c.given++
			c.each(newDocument(c.path, n, object))
		}
	} else if n.value != nil {
		c.faults = append(c.faults, notAnObject(c.path, n))
	}
}

// finish returns the number of documents, and joins err to the faults in them.
func (c *collector) finish(err error) (int, error) {
	return c.given, errors.Join(append(c.faults, err)...)
}

func (c *collector) parse(data []byte) error {
	roots, err := parse(c.path, data)
	for _, root := range roots {
		c.add(root)
	}
	return err
}

// scan chooses between JSON and YAML as parse does.
func (c *collector) scan(text *longText) error {
	if !startsLikeJSON(text.start()) {
		return scanYAML(c.path, text, c.add)
	}
	err := scanJSON(c.path, text.reader(), c.add)
	if err != nil {
		c.seen, c.faults = 0, nil
		if flowErr := scanYAML(c.path, text, c.add); flowErr == nil || isYAML(c.path) {
			return flowErr
		}
	}
	return err
}

func startsLikeJSON(text string) bool {
	start := strings.TrimSpace(text)
	return strings.HasPrefix(start, "{") || strings.HasPrefix(start, "[")
}

func tooLarge(path string, line int) error {
	return errorAt(path, line, "a document or an item of a List is larger than the limit of %d MiB", MaxSize>>20)
}
