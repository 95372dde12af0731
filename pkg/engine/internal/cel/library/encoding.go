package library

import (
	"bytes"
	"compress/gzip"
	"context"
	"crypto/md5"
	"crypto/sha1"
	"crypto/sha256"
	"fmt"
	"hash"
	"io"
	"slices"

	celgo "github.com/google/cel-go/cel"
	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"

	"sluice.dev/sluice/pkg/engine/internal/cel"
	"sluice.dev/sluice/pkg/engine/internal/expr/jmespath"
	"sluice.dev/sluice/pkg/engine/internal/scope"
	"sluice.dev/sluice/pkg/engine/internal/value"
)

func encodingFunctions() []celgo.EnvOption {
	return slices.Concat(
		function("json.unmarshal", types.DynType, unmarshalJSON, stringType),
		function("json.marshal", stringType, marshalJSON, types.DynType),
		function("yaml.parse", types.DynType, parseYAML, stringType),
		function("md5 hash.md5", stringType, digest(md5.New), stringType),
		function("sha1 hash.sha1", stringType, digest(sha1.New), stringType),
		function("sha256 hash.sha256", stringType, digest(sha256.New), stringType),
		function("gzip.compress", types.BytesType, compress, stringType),
		function("gzip.decompress", stringType, decompress, types.BytesType),
		function("x509.decode", types.DynType, decodeX509, stringType),
	)
}

func unmarshalJSON(a args) (ref.Val, error) {
	v, err := value.Parse(a.text(0))
	return parsed(v), err
}

func marshalJSON(a args) (ref.Val, error) {
	v, err := cel.ToValue(a[0])
	return types.String(v.String()), err
}

func parseYAML(a args) (ref.Val, error) {
	v, err := jmespath.ParseYAML(scope.New(context.Background(), cel.MaxResultBytes), a.text(0))
	return parsed(v), err
}

func digest(newHash func() hash.Hash) body {
	return func(a args) (ref.Val, error) { return types.String(jmespath.Digest(newHash(), a.text(0))), nil }
}

// compress writes no time or name into the header, so equal texts give equal bytes.
func compress(a args) (ref.Val, error) {
	var packed bytes.Buffer
	w := gzip.NewWriter(&packed)
	if _, err := io.WriteString(w, a.text(0)); err != nil {
		return nil, err
	}
	err := w.Close()
	return types.Bytes(packed.Bytes()), err
}

func decompress(a args) (ref.Val, error) {
	r, err := gzip.NewReader(bytes.NewReader(a[0].(types.Bytes)))
	if err != nil {
		return nil, err
	}
	text, err := io.ReadAll(io.LimitReader(r, cel.MaxResultBytes+1))
	if len(text) > cel.MaxResultBytes {
		return nil, &scope.Abort{Err: fmt.Errorf("gzip.decompress gives more than the limit of %d bytes", cel.MaxResultBytes)}
	}
	return types.String(text), err
}

func decodeX509(a args) (ref.Val, error) {
	v, err := jmespath.DecodeX509(a.text(0))
	return view(v), err
}
