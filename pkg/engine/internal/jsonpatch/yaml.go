package jsonpatch

import (
	"fmt"
	"regexp"
	"strings"

	yamltree "go.yaml.in/yaml/v3"
	"sigs.k8s.io/yaml"

	"sluice.dev/sluice/pkg/engine/internal/value"
)

// MaxYAMLBytes bounds a document with its aliases expanded. It is more than the
// API server stores for one object.
const MaxYAMLBytes = 4 << 20

// ParseYAML reads one document, as kubectl would.
func ParseYAML(text string) (value.Value, error) {
	v, _, err := parse(text)
	return v, err
}

// parse reads JSON, or YAML 1.1. It also returns the texts of the plain scalars:
// those without quotes or a tag, whose type depends on their text.
func parse(text string) (v value.Value, plain map[string]bool, err error) {
	v, err = value.Parse(text)
	if err == nil {
		return v, nil, nil
	}
	// Two YAML libraries are needed. Only the newer one shows whether a scalar is
	// quoted, and only the older one gives scalars the types that Kubernetes does.
	var root yamltree.Node
	if err := yamltree.Unmarshal([]byte(text), &root); err != nil {
		return value.Value{}, nil, err
	}
	s := yamlWalker{plain: map[string]bool{}, sizes: map[*yamltree.Node]int{}}
	if s.size(&root) > MaxYAMLBytes {
		return value.Value{}, nil, fmt.Errorf("the YAML expands to more than %d bytes", MaxYAMLBytes)
	}
	encoded, err := yaml.YAMLToJSON([]byte(text))
	if err != nil {
		return value.Value{}, nil, err
	}
	v, err = value.Parse(string(encoded))
	return v, s.plain, err
}

// yamlWalker measures a YAML tree with its aliases expanded, and collects its
// plain scalars. It visits each node once.
type yamlWalker struct {
	plain map[string]bool
	sizes map[*yamltree.Node]int
}

func (s *yamlWalker) size(n *yamltree.Node) int {
	if n.Alias != nil {
		n = n.Alias
	}
	if size, seen := s.sizes[n]; seen {
		return size
	}
	s.sizes[n] = MaxYAMLBytes + 1 // what a node that contains itself comes to
	if n.Kind == yamltree.ScalarNode && n.Style == 0 {
		s.plain[n.Value] = true
	}
	size := len(n.Value) + 1
	for _, inner := range n.Content {
		size = min(size+s.size(inner), MaxYAMLBytes+1)
	}
	s.sizes[n] = size
	return size
}

var numberLike = regexp.MustCompile(`^[-+.0-9][-+._0-9a-fA-FxXoO]{0,64}$`)

// parseScalar gives text the type that YAML gives a scalar without quotes: null, a
// boolean, a number, or else a string. No character in it is read as YAML syntax.
func parseScalar(text string) value.Value {
	text = strings.TrimSpace(text)
	switch text {
	case "", "~", "null", "Null", "NULL":
		return value.Value{}
	case "y", "Y", "yes", "Yes", "YES", "on", "On", "ON", "true", "True", "TRUE":
		return value.Bool(true)
	case "n", "N", "no", "No", "NO", "off", "Off", "OFF", "false", "False", "FALSE":
		return value.Bool(false)
	}
	if numberLike.MatchString(text) {
		if v, _, err := parse(text); err == nil && v.Kind() == value.KindNumber {
			return v
		}
	}
	return value.String(text)
}

// parseScalarOrJSON is parseScalar for a scalar that is exactly one variable. Its
// text may also be a map, a list or a quoted string in the style of JSON.
func parseScalarOrJSON(text string) value.Value {
	text = strings.TrimSpace(text)
	if text != "" && strings.ContainsAny(text[:1], `{["'`) {
		if v, _, err := parse(text); err == nil {
			return v
		}
	}
	return parseScalar(text)
}
