package manifest

import (
	"bufio"
	"io"
	"regexp"
	"slices"
	"strings"
)

// scanYAML hands over each document, and in place of a List each of its items.
//
// The YAML library parses a document only as a whole. So a first pass finds the
// lines on which the items of Lists begin, and the second shows the library a
// document marker before each. An alias still finds its anchor in an earlier item.
func scanYAML(path string, text *longText, add func(*node)) error {
	lists, err := findLists(path, text)
	if err != nil {
		return err
	}
	var cuts []int
	for _, list := range lists {
		cuts = append(cuts, list.cuts...)
	}
	source := yamlSource{path: path, reader: withMarkers(text.reader(), cuts), lines: text.lines()}
	for i, line := range cuts {
		source.markers = append(source.markers, line+i)
	}
	return source.decode(func(root *node) {
		for len(lists) > 0 && lists[0].end <= root.line {
			lists = lists[1:]
		}
		if len(lists) == 0 || root.line < lists[0].start {
			add(root)
			return
		}
		// The fields before and after the items are documents too, and have no items.
		for _, item := range root.items {
			completeItem(lists[0].fields, item)
			add(item)
		}
	})
}

// withMarkers puts a document marker before each of the lines in cuts, which are in order.
func withMarkers(text io.Reader, cuts []int) io.Reader {
	lines, number := bufio.NewReader(text), 1
	return &pieceReader{next: func() ([]byte, bool) {
		if len(cuts) > 0 && cuts[0] == number {
			cuts = cuts[1:]
			return []byte("---\n"), true
		}
		number++
		line, _ := lines.ReadBytes('\n') // the only error is the end
		return line, len(line) > 0
	}}
}

// yamlList is a document that is a List or an array, with its items in block style.
type yamlList struct {
	// start is the document's first line, and end the line after its last.
	start, end int
	// cuts are the lines on which an item, or the fields after the items, begin.
	cuts []int
	// fields are those beside the items. An array has none.
	fields map[string]any
}

func findLists(path string, text *longText) (lists []yamlList, _ error) {
	f := &listFinder{list: yamlList{start: 1}}
	number := 1
	finish := func() error {
		if f.isList(path) {
			f.list.end = number
			lists = append(lists, f.list)
		} else if f.size > MaxSize {
			return tooLarge(path, f.list.start)
		}
		f = &listFinder{list: yamlList{start: number}, envelope: f.envelope[:0]}
		return nil
	}
	for line := range text.lines() {
		if startsWithToken(line, "---") || startsWithToken(line, "...") {
			if err := finish(); err != nil {
				return nil, err
			}
		}
		f.read(line, number)
		if f.sinceCut > MaxSize {
			return nil, tooLarge(path, slices.Max(append(f.list.cuts, f.list.start)))
		}
		number++
	}
	err := finish()
	return lists, err
}

// startsWithToken reports whether a line starts with an indicator of YAML that stands alone.
func startsWithToken(line, token string) bool {
	rest, found := strings.CutPrefix(line, token)
	return found && (rest == "" || rest[0] == ' ' || rest[0] == '\t' || rest[0] == '\n')
}

var itemsKey = regexp.MustCompile(`^(items|"items"|'items') *:(\s+#.*)?\s*$`)

// listPart is a part of a document that may be a List.
type listPart uint8

const (
	atStart listPart = iota
	beforeItems
	atItemsKey
	inItems
	afterItems
	notAList
)

// listFinder reads the lines of one document.
type listFinder struct {
	list yamlList
	part listPart
	// indent is that of the dashes before the items.
	indent  int
	isArray bool
	// envelope is the document without its items.
	envelope       []byte
	size, sinceCut int
}

func (f *listFinder) read(line string, number int) {
	content := strings.TrimLeft(line, " ")
	trimmed := strings.TrimSpace(content)
	if trimmed != "" && trimmed[0] != '#' && (f.part != atStart || trimmed != "---") {
		if f.advance(line, len(line)-len(content), startsWithToken(content, "-")) {
			f.list.cuts = append(f.list.cuts, number)
			f.sinceCut = 0
		}
	}
	f.size += len(line)
	f.sinceCut += len(line)
	if f.part != inItems {
		f.envelope = append(f.envelope, line...)
	}
}

// advance takes a line that is neither blank nor a comment, and reports whether to cut before it.
func (f *listFinder) advance(line string, indent int, dashed bool) (cut bool) {
	switch f.part {
	case atStart, beforeItems, atItemsKey:
		switch {
		case dashed && f.part != beforeItems:
			f.isArray = f.part == atStart
			f.part, f.indent = inItems, indent
			return true
		case indent == 0 && itemsKey.MatchString(line):
			f.part = atItemsKey
		default:
			f.part = beforeItems
		}
	case inItems:
		switch {
		case indent > f.indent:
		case indent == f.indent && dashed:
			return true
		case indent == 0 && !f.isArray:
			f.part = afterItems
			return true
		default:
			f.part = notAList
		}
	case afterItems, notAList:
	}
	return false
}

// isList decides once all lines are read, since kubectl prints the kind after the items.
func (f *listFinder) isList(path string) bool {
	if f.part != inItems && f.part != afterItems {
		return false
	}
	if f.isArray {
		return true
	}
	roots, err := parseYAML(path, string(f.envelope))
	if err != nil || len(roots) != 1 || len(roots[0].warnings) > 0 {
		return false
	}
	f.list.fields, _ = roots[0].value.(map[string]any)
	items, found := f.list.fields["items"]
	_, isList := itemKindOf(f.list.fields)
	return isList && found && items == nil
}
