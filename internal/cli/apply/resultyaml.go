package apply

import (
	"bytes"
	"encoding/json"
	"slices"

	"sigs.k8s.io/yaml"

	wgpolicy "sluice.dev/sluice/pkg/apis/wgpolicy/v1alpha2"
)

// maxCachedYAML is far more than the number of results that one resource has.
const maxCachedYAML = 4096

// resultEncoder encodes results as items of a YAML list. That takes much longer than
// evaluating a rule, and most results differ only in their resource. So it encodes
// the resource and the rest apart, and remembers both.
type resultEncoder struct {
	// cache maps JSON to YAML.
	cache map[string][]byte
}

func (e *resultEncoder) encode(result wgpolicy.Result) ([]byte, error) {
	resources, err := e.item(map[string]any{"resources": result.Resources})
	if err != nil {
		return nil, err
	}
	result.Resources = nil
	rest, err := e.item(result)
	if err != nil {
		return nil, err
	}
	// Keys are sorted, so resources goes just before result. Any line within a value is indented further.
	at := bytes.Index(rest, []byte("\n  result: ")) + 1
	return slices.Concat(rest[:at], []byte("  "), bytes.TrimPrefix(resources, []byte("- ")), rest[at:]), nil
}

// item encodes a list of one value.
func (e *resultEncoder) item(value any) ([]byte, error) {
	asJSON, err := json.Marshal([]any{value})
	if err != nil {
		return nil, err
	}
	if cached, found := e.cache[string(asJSON)]; found {
		return cached, nil
	}
	asYAML, err := yaml.JSONToYAML(asJSON)
	if err != nil {
		return nil, err
	}
	if e.cache == nil || len(e.cache) == maxCachedYAML {
		e.cache = map[string][]byte{}
	}
	e.cache[string(asJSON)] = asYAML
	return asYAML, nil
}
