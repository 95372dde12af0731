package manifest

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"iter"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
)

const (
	// maxDepth is ten times the nesting of the deepest CRDs.
	maxDepth = 1000
	// maxExpansion bounds the memory that the aliases of one file stand for, counting
	// nodeSize for each value besides its text. Each value that is written out
	// pays for earlier ones, so that a long file may use aliases throughout.
	maxExpansion = 64 << 20
	nodeSize     = 128
)

// booleans are those of YAML 1.1, which kubectl reads.
var booleans = map[string]bool{
	"y": true, "Y": true, "yes": true, "Yes": true, "YES": true, "on": true, "On": true, "ON": true,
	"n": false, "N": false, "no": false, "No": false, "NO": false, "off": false, "Off": false, "OFF": false,
}

var (
	decimalInteger = regexp.MustCompile(`^-?[1-9][0-9]*$`)
	syntaxError    = regexp.MustCompile(`(?s)^(?:yaml: )?(?:line (\d+): )?(.*)$`)
	// The library counts lines from 0 in the errors of its parser, and from 1 in
	// those of its scanner.
	parserError  = regexp.MustCompile(`^did not find expected (key|node content|'-' indicator|',' or|<document start>)|^found (undefined tag|duplicate %|incompatible YAML)`)
	unknownAlias = regexp.MustCompile(`^unknown anchor '(.*)' referenced$`)
)

// hints explain the common mistakes for which the library's words are obscure.
var hints = []struct {
	mistake *regexp.Regexp
	advice  string
}{
	{regexp.MustCompile(`(?m)^ *\t`), "indent with spaces, not tabs"},
	{regexp.MustCompile(`\x{a0}`), "replace the no-break space (U+00A0) with a space"},
	{regexp.MustCompile("(?m)^```"), "remove the Markdown fence"},
	{regexp.MustCompile(`(?m)^\s*//`), "a comment starts with #, not //"},
	{regexp.MustCompile(`(?m)(^|: |- )\s*\{\{`), "quote a value that starts with {{, or render the template first"},
}

func parseYAML(path, text string) (roots []*node, _ error) {
	source := yamlSource{path: path, reader: strings.NewReader(text), lines: strings.Lines(text)}
	err := source.decode(func(root *node) { roots = append(roots, root) })
	return roots, err
}

// yamlSource is the text of one file.
type yamlSource struct {
	path   string
	reader io.Reader
	// lines are those of the file, for explaining an error.
	lines iter.Seq[string]
	// markers number the lines of reader that are not in the file, in order.
	markers []int
}

// decode hands over each document that is not empty.
func (s *yamlSource) decode(add func(*node)) error {
	c := converter{path: s.path}
	decoder := yaml.NewDecoder(s.reader)
	for {
		var document yaml.Node
		if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return s.locateSyntaxError(err)
		}
		if len(s.markers) > 0 {
			s.renumber(&document)
		}
		for _, content := range document.Content {
			if content.Tag == "!!null" && content.Value == "" {
				continue
			}
			root, err := c.convert(content, 0)
			if err != nil {
				return err
			}
			add(root)
		}
	}
}

// lineInFile turns a line of the reader into one of the file.
func (s *yamlSource) lineInFile(line int) int {
	before, _ := slices.BinarySearch(s.markers, line)
	return line - before
}

func (s *yamlSource) renumber(n *yaml.Node) {
	n.Line = s.lineInFile(n.Line)
	for _, child := range n.Content {
		s.renumber(child)
	}
}

// firstLineWith returns the number of the first line that holds text, or else of the last.
func (s *yamlSource) firstLineWith(text string) (number int) {
	for line := range s.lines {
		number++
		if strings.Contains(line, text) {
			break
		}
	}
	return number
}

// between returns the lines from first to last.
func (s *yamlSource) between(first, last int) string {
	var text strings.Builder
	number := 0
	for line := range s.lines {
		number++
		if number > last {
			break
		}
		if number >= first {
			text.WriteString(line)
		}
	}
	return text.String()
}

func (s *yamlSource) locateSyntaxError(err error) error {
	parts := syntaxError.FindStringSubmatch(err.Error())
	reported, _ := strconv.Atoi(parts[1])
	line := s.lineInFile(reported)
	cause := parts[2]
	if alias := unknownAlias.FindStringSubmatch(cause); alias != nil {
		line = s.firstLineWith("*" + alias[1])
		cause += "; quote a value that starts with *"
	} else if parserError.MatchString(cause) {
		line = s.lineInFile(reported + 1)
		cause += ", on this line or below"
	} else if line == 0 && !strings.Contains(cause, "control characters") {
		line = 1 // the library leaves the first line out
	}
	// What the parser stumbles on is often just after the mistake.
	near := s.between(line-2, line+1)
	for _, hint := range hints {
		if hint.mistake.MatchString(near) {
			cause += "; " + hint.advice
			break
		}
	}
	return errorAt(s.path, line, "not valid YAML: %s", cause)
}

// converter turns the YAML of one file into JSON values.
type converter struct {
	path string
	// alias is the outermost alias that is being expanded.
	alias    *yaml.Node
	expanded int
}

func (c *converter) convert(n *yaml.Node, depth int) (*node, error) {
	if c.alias == nil {
		c.expanded = max(0, c.expanded-nodeSize)
	} else {
		c.expanded += nodeSize + len(n.Value)
		if c.expanded > maxExpansion {
			return nil, errorAt(c.path, c.alias.Line, "aliases expand to more than the limit of %d MiB", maxExpansion>>20)
		}
	}
	if depth > maxDepth {
		return nil, errorAt(c.path, n.Line, "nested deeper than the limit of %d levels, or an alias contains itself", maxDepth)
	}
	switch n.Kind {
	case yaml.AliasNode:
		if c.alias == nil {
			c.alias = n
			defer func() { c.alias = nil }()
		}
		copied, err := c.convert(n.Alias, depth+1)
		if err == nil {
			copied.warnings = nil // they were given at the anchor
		}
		return copied, err
	case yaml.MappingNode:
		return c.mapping(n, depth)
	case yaml.SequenceNode:
		items := make([]*node, len(n.Content))
		for i, item := range n.Content {
			var err error
			if items[i], err = c.convert(item, depth+1); err != nil {
				return nil, err
			}
		}
		return newArray(n.Line, items), nil
	}
	value, err := scalar(n)
	if err != nil {
		return nil, &Error{Path: c.path, Line: n.Line, Err: err}
	}
	return &node{value: value, line: n.Line}, nil
}

func (c *converter) mapping(n *yaml.Node, depth int) (*node, error) {
	object := newObject(n.Line)
	var merged []*node
	for i := 0; i+1 < len(n.Content); i += 2 {
		value, err := c.convert(n.Content[i+1], depth+1)
		if err != nil {
			return nil, err
		}
		if n.Content[i].Tag == "!!merge" {
			if value.items != nil {
				merged = append(merged, value.items...)
			} else {
				merged = append(merged, value)
			}
			continue
		}
		key, err := c.convert(n.Content[i], depth+1)
		if err != nil {
			return nil, err
		}
		if key.value == nil || key.fields != nil || key.items != nil {
			return nil, errorAt(c.path, key.line, "a key must be text; quote a value that starts with {{")
		}
		object.set(c.path, fmt.Sprint(key.value), n.Content[i].Line, value)
	}
	// Written keys beat merged ones, and an earlier merge beats a later one.
	for _, source := range merged {
		if source.fields == nil {
			return nil, errorAt(c.path, source.line, "only an object can be merged with <<")
		}
		for key, field := range source.fields {
			if object.fields[key] == nil {
				field.warnings = nil
				object.set(c.path, key, field.line, field)
			}
		}
		object.warnings = append(object.warnings, source.warnings...)
	}
	return object, nil
}

func scalar(n *yaml.Node) (any, error) {
	if value, found := booleans[n.Value]; found && (n.Style == 0 || n.Tag == "!!bool") {
		return value, nil
	}
	switch n.Tag {
	case "!!null", "!!bool", "!!int", "!!float", "!!binary":
	default:
		return n.Value, nil // timestamps too
	}
	if (n.Tag == "!!int" || n.Tag == "!!float") && decimalInteger.MatchString(n.Value) {
		return integer(n.Value), nil
	}
	var value any
	if err := n.Decode(&value); err != nil {
		return nil, fmt.Errorf("%q is not a valid %s", n.Value, n.Tag)
	}
	switch v := value.(type) {
	case int, int64, uint64:
		return integer(fmt.Sprint(v)), nil
	case float64:
		if math.IsInf(v, 0) || math.IsNaN(v) {
			return nil, fmt.Errorf("%s is not a number that JSON can hold; quote it to mean text", n.Value)
		}
		return float(v), nil
	case string:
		return strings.ToValidUTF8(v, "\ufffd"), nil
	}
	return value, nil
}

func integer(digits string) any {
	if i, err := strconv.ParseInt(digits, 10, 64); err == nil {
		return i
	}
	return json.Number(digits)
}

// float makes 2.0 an integer, as a trip through JSON would.
func float(f float64) any {
	if f == math.Trunc(f) && math.Abs(f) <= 1<<53 {
		return int64(f)
	}
	return f
}
