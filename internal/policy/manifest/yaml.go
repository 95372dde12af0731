package manifest

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"regexp"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
)

const (
	// maxDepth is ten times the nesting of the deepest CRDs.
	maxDepth = 1000
	// maxExpansion bounds the memory that the aliases of one file stand for,
	// counting nodeSize for each value besides its text.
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

func parseYAML(path, text string) ([]*node, error) {
	var roots []*node
	c := converter{path: path}
	decoder := yaml.NewDecoder(strings.NewReader(text))
	for {
		var document yaml.Node
		if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
			return roots, nil
		} else if err != nil {
			return roots, locateSyntaxError(path, text, err)
		}
		for _, content := range document.Content {
			if content.Tag == "!!null" && content.Value == "" {
				continue
			}
			root, err := c.convert(content, 0)
			if err != nil {
				return roots, err
			}
			roots = append(roots, root)
		}
	}
}

func locateSyntaxError(path, text string, err error) error {
	parts := syntaxError.FindStringSubmatch(err.Error())
	line, _ := strconv.Atoi(parts[1])
	cause := parts[2]
	if alias := unknownAlias.FindStringSubmatch(cause); alias != nil {
		before, _, _ := strings.Cut(text, "*"+alias[1])
		line = strings.Count(before, "\n") + 1
		cause += "; quote a value that starts with *"
	} else if parserError.MatchString(cause) {
		line++
		cause += ", on this line or below"
	} else if line == 0 && !strings.Contains(cause, "control characters") {
		line = 1 // the library leaves the first line out
	}
	// What the parser stumbles on is often just after the mistake.
	lines := strings.SplitN(text, "\n", line+2)
	near := strings.Join(lines[min(max(line-3, 0), len(lines)):min(line+1, len(lines))], "\n")
	for _, hint := range hints {
		if hint.mistake.MatchString(near) {
			cause += "; " + hint.advice
			break
		}
	}
	return errorAt(path, line, "not valid YAML: %s", cause)
}

// converter turns the YAML of one file into JSON values.
type converter struct {
	path string
	// alias is the outermost alias that is being expanded.
	alias    *yaml.Node
	expanded int
}

func (c *converter) convert(n *yaml.Node, depth int) (*node, error) {
	if c.alias != nil {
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
