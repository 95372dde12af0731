package engine

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"io"
	"slices"

	admissionv1 "k8s.io/api/admission/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"sluice.dev/sluice/pkg/engine/internal/compiled"
	"sluice.dev/sluice/pkg/engine/internal/value"
)

// Retained is as much of a request as background work needs, as two JSON
// objects shaped like an AdmissionRequest. Secret holds what was read of a
// Secret's content, and is usually empty. If much was read, Fields only
// identifies the request, and Secret holds all of it, compressed with gzip.
type Retained struct {
	Fields, Secret []byte
}

// maxPlainBytes bounds what is retained as plain JSON. Fields is embedded in
// stored records, several to a record, which must stay far below etcd's limit.
const maxPlainBytes = 64 << 10

// gzipMagic begins a gzip stream, and no JSON text.
var gzipMagic = []byte{0x1f, 0x8b}

// Stored reports whether the request's object can be read back once it is
// admitted. That of an exec, an eviction or a scale cannot.
func (r *Request) Stored() bool {
	return r.data.Stored()
}

// objectIdentity is retained of an object that cannot be fetched again.
var objectIdentity = [][]string{{"apiVersion"}, {"kind"}, {"metadata", "namespace"}, {"metadata", "name"}, {"metadata", "uid"}}

// Retain keeps the fields that rules read and that cannot be fetched again.
// Equal input gives equal bytes.
func (r *Request) Retain(rules []*Rule) Retained {
	doc, lost := r.identified(), ""
	switch {
	case r.data.Operation == admissionv1.Delete:
		doc, lost = doc.Without("object"), "oldObject"
	case !r.Stored():
		lost = "object"
	default:
		doc = doc.Without("object")
	}
	paths := readPaths(rules, doc)
	// managedFields are large, and kept only for a rule that names them.
	if !slices.ContainsFunc(paths, func(path []string) bool { return slices.Contains(path, "managedFields") }) {
		for _, key := range []string{"object", "oldObject"} {
			if metadata := doc.At(key, "metadata"); !metadata.IsNull() {
				doc = doc.WithAt([]string{key, "metadata"}, metadata.Without("managedFields"))
			}
		}
	}
	var fields, secret value.Value
	for _, path := range compiled.RequestIdentity {
		fields = pick(fields, doc, path)
	}
	for _, path := range objectIdentity {
		fields = pick(fields, doc, append([]string{lost}, path...))
	}
	identity := fields
	isSecret := r.data.Kind.Kind == "Secret" && r.data.Kind.Group == ""
	for _, path := range paths {
		if path[0] == "object" && lost == "oldObject" {
			path = append([]string{lost}, path[1:]...)
		}
		if isSecret && compiled.MayHoldSecret(path) {
			secret = pick(secret, doc, path)
		} else {
			fields = pick(fields, doc, path)
		}
	}
	retained := Retained{Fields: fields.AppendJSON(nil)}
	if !secret.At("oldObject").IsNull() {
		retained.Secret = secret.AppendJSON(nil)
	}
	if len(retained.Fields)+len(retained.Secret) <= maxPlainBytes {
		return retained
	}
	all := retained.Fields
	if retained.Secret != nil {
		all = value.Overlay(fields, secret).AppendJSON(nil)
	}
	return Retained{Fields: identity.AppendJSON(nil), Secret: compress(all)}
}

// identified returns the request's document with the kind, resource and name, which
// are missing from that of a request that no API server sent.
func (r *Request) identified() value.Value {
	if !r.data.Offline {
		return r.data.Doc
	}
	text := func(key, s string) value.Member { return value.Member{Key: key, Value: value.String(s)} }
	kind, resource := r.data.Kind, r.data.Resource
	return r.data.Doc.
		With("kind", value.Object(text("group", kind.Group), text("kind", kind.Kind), text("version", kind.Version))).
		With("resource", value.Object(text("group", resource.Group), text("resource", resource.Resource), text("version", resource.Version))).
		With("subResource", value.String(r.data.Subresource)).
		With("name", value.String(r.data.Name))
}

// compress undoes what JSON's escapes and base64 add to the size of an object.
func compress(text []byte) []byte {
	var compressed bytes.Buffer
	writer := gzip.NewWriter(&compressed)
	// Writing to memory cannot fail.
	_, _ = writer.Write(text)
	_ = writer.Close()
	return compressed.Bytes()
}

// parseSecret parses [Retained.Secret].
func parseSecret(data []byte) (value.Value, error) {
	if bytes.HasPrefix(data, gzipMagic) {
		reader, err := gzip.NewReader(bytes.NewReader(data))
		if err != nil {
			return value.Value{}, err
		}
		if data, err = io.ReadAll(reader); err != nil {
			return value.Value{}, err
		}
	}
	return value.Parse(string(data))
}

// readPaths lists what rules read of doc, in paths that are not empty.
func readPaths(rules []*Rule, doc value.Value) (paths [][]string) {
	for _, rule := range rules {
		for _, path := range rule.code.Reads.Paths {
			if len(path) > 0 {
				paths = append(paths, path)
				continue
			}
			for _, m := range doc.Members() {
				paths = append(paths, []string{m.Key})
			}
		}
	}
	return paths
}

// pick copies what lies at path from one object into another. The parents of a
// missing key are copied empty, so that reading it fails as it did.
func pick(into, from value.Value, path []string) value.Value {
	if len(path) == 0 || from.Kind() != value.KindObject {
		return from
	}
	member, found := from.Get(path[0])
	switch {
	case found:
		return into.With(path[0], pick(into.At(path[0]), member, path[1:]))
	case into.IsNull():
		return value.Object()
	default:
		return into
	}
}

// Replay rebuilds a request from what was retained of it, and from its object
// as stored now. That is nil for a deletion and for an object never stored.
func Replay(retained Retained, stored *unstructured.Unstructured) (*Request, error) {
	doc, err := value.Parse(string(retained.Fields))
	if err == nil && len(retained.Secret) > 0 {
		var secret value.Value
		secret, err = parseSecret(retained.Secret)
		doc = value.Overlay(doc, secret)
	}
	if err != nil {
		return nil, fmt.Errorf("the retained request is damaged: %w", err)
	}
	object := doc.At("object")
	if stored != nil {
		if object, err = fromUnstructured(stored); err != nil {
			return nil, err
		}
	}
	return decodeRequest(doc.With("object", object).With("oldObject", doc.At("oldObject")))
}
