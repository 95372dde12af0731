// Package manifest reads the YAML and JSON files that users give the command
// line. It types values as kubectl does, and remembers the line of each field.
package manifest

import (
	"bytes"
	"encoding/json"
	"fmt"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// Error is a fault at a place in a file.
type Error struct {
	Path string
	// Line is 0 for a fault of the whole file.
	Line int
	Err  error
}

func (e *Error) Error() string {
	if e.Line == 0 {
		return fmt.Sprintf("%s: %v", e.Path, e.Err)
	}
	return fmt.Sprintf("%s:%d: %v", e.Path, e.Line, e.Err)
}

func (e *Error) Unwrap() error { return e.Err }

func errorAt(path string, line int, format string, args ...any) *Error {
	return &Error{Path: path, Line: line, Err: fmt.Errorf(format, args...)}
}

// Document is one object of a file.
type Document struct {
	Path string
	Line int
	// Object may lack a kind. Its numbers are int64, float64, or json.Number for
	// an integer that int64 cannot hold.
	Object *unstructured.Unstructured
	// Warnings name the keys that are given twice. The last value is kept.
	Warnings []*Error

	root *node
}

// JSON encodes the object, with sorted keys.
func (d Document) JSON() []byte {
	data, _ := json.Marshal(d.Object.Object) // it holds JSON values only
	return data
}

// DecodeJSON reads back what Document.JSON made, with the same types of number.
func DecodeJSON(data []byte) (*unstructured.Unstructured, error) {
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.UseNumber()
	object := new(unstructured.Unstructured)
	if err := decoder.Decode(&object.Object); err != nil {
		return nil, err
	}
	_, err := typeNumbers(object.Object)
	return object, err
}

// LineOf returns the line of a field such as "spec.rules[0].name" or
// "metadata.labels[a.b/c]", or else that of its nearest parent.
func (d Document) LineOf(fieldPath string) int {
	line := d.Line
	for at := d.root; at != nil && fieldPath != ""; {
		at, fieldPath = at.step(fieldPath)
		if at != nil {
			line = at.line
		}
	}
	return line
}

// Parse reads the objects in data, which came from path. Empty documents are
// left out, and a List or an array stands for its items. If there is an error, it still
// returns the objects that it could read. Each joined error is an *Error.
func Parse(path string, data []byte) ([]Document, error) {
	var documents []Document
	c := &collector{path: path, each: func(d Document) { documents = append(documents, d) }}
	_, err := c.finish(c.parse(data))
	return documents, err
}

func newDocument(path string, n *node, object map[string]any) Document {
	return Document{Path: path, Line: n.line, Object: &unstructured.Unstructured{Object: object}, Warnings: n.warnings, root: n}
}

func notAnObject(path string, n *node) error {
	return errorAt(path, n.line, "expected an object with keys and values, found %.40q", fmt.Sprint(n.value))
}

// ParseValues reads each document in data as the JSON value that it is: a List
// stays whole, and a scalar is allowed. Empty documents are left out.
func ParseValues(path string, data []byte) ([]any, error) {
	roots, err := parse(path, data)
	if err != nil {
		return nil, err
	}
	values := make([]any, len(roots))
	for i, root := range roots {
		values[i] = root.value
	}
	return values, nil
}

func parse(path string, data []byte) ([]*node, error) {
	text, err := Text(path, data)
	if err != nil {
		return nil, err
	}
	if !startsLikeJSON(text) {
		return parseYAML(path, text)
	}
	roots, err := parseJSON(path, text)
	if err != nil {
		// YAML's flow style starts in the same way.
		if flow, flowErr := parseYAML(path, text); flowErr == nil || isYAML(path) {
			return flow, flowErr
		}
	}
	return roots, err
}

// listItems returns the items of an array or of a List.
func listItems(n *node) (items []*node, isList bool) {
	if _, isArray := n.value.([]any); isArray {
		return n.items, true
	}
	list, _ := n.value.(map[string]any)
	_, isList = itemKindOf(list)
	if _, hasItems := list["items"].([]any); !isList || !hasItems {
		return nil, list["kind"] == "List" && list["items"] == nil
	}
	items = n.fields["items"].items
	for _, item := range items {
		completeItem(list, item)
	}
	return items, true
}

// itemKindOf returns Pod for a PodList, and "" for a List.
func itemKindOf(list map[string]any) (itemKind string, isList bool) {
	kind, _ := list["kind"].(string)
	return strings.CutSuffix(kind, "List")
}

// completeItem adds the kind that the API server omits from the items of a typed list, such as a PodList.
func completeItem(list map[string]any, item *node) {
	itemKind, _ := itemKindOf(list)
	if object, ok := item.value.(map[string]any); ok && itemKind != "" && object["kind"] == nil && object["apiVersion"] == nil {
		object["kind"], object["apiVersion"] = itemKind, list["apiVersion"]
	}
}

// node is a JSON value with its place in the file.
type node struct {
	value any
	// line is that of the key, for the value of a field.
	line   int
	fields map[string]*node
	items  []*node
	// warnings include those of the nodes within.
	warnings []*Error
}

func newObject(line int) *node {
	return &node{value: map[string]any{}, line: line, fields: map[string]*node{}}
}

func newArray(line int, items []*node) *node {
	n := &node{line: line, items: items}
	values := make([]any, len(items))
	for i, item := range items {
		values[i] = item.value
		n.warnings = append(n.warnings, item.warnings...)
	}
	n.value = values
	return n
}

// set adds a field to an object.
func (n *node) set(path, key string, line int, field *node) {
	if earlier := n.fields[key]; earlier != nil {
		n.warnings = append(n.warnings, errorAt(path, line, "key %q is given twice; its value on line %d is dropped", key, earlier.line))
	}
	field.line = line
	n.fields[key], n.value.(map[string]any)[key] = field, field.value
	n.warnings = append(n.warnings, field.warnings...)
}

// step follows the first part of a field path. Keys may hold dots and brackets,
// so the longest one that fits is taken.
func (n *node) step(path string) (next *node, rest string) {
	path = strings.TrimPrefix(path, ".")
	if inner, bracketed := strings.CutPrefix(path, "["); bracketed {
		key, rest, _ := strings.Cut(inner, "]")
		if i, err := strconv.Atoi(key); err == nil && i >= 0 && i < len(n.items) {
			return n.items[i], rest
		}
		return n.fields[key], rest
	}
	for end := len(path); end > 0; end = strings.LastIndexAny(path[:end], ".[") {
		if field := n.fields[path[:end]]; field != nil {
			return field, path[end:]
		}
	}
	return nil, ""
}
