package jsonpatch

import (
	"errors"
	"fmt"
	"testing"

	kubernetespatch "gopkg.in/evanphx/json-patch.v4"

	"sluice.dev/sluice/pkg/engine/internal/draft"
	"sluice.dev/sluice/pkg/engine/internal/scope"
	"sluice.dev/sluice/pkg/engine/internal/value"
)

func TestApplyStrictAgreesWithTheAPIServer(t *testing.T) {
	const doc = `{"a/b":1,"list":[1,{"x":2}],"map":{"x":1},"none":null}`
	paths := []string{"/a~1b", "/a~1b/x", "/new", "/new/x", "/none", "/none/x", "/map", "/map/x", "/map/y",
		"/list/0", "/list/1/x", "/list/2", "/list/3", "/list/-", "/list/-1", "/list/x", "list"}
	var operations []Operation
	for _, path := range paths {
		for _, op := range []string{"add", "remove", "replace", "test", "merge"} {
			operations = append(operations, Operation{Op: op, Path: path, Value: value.Int(1)})
		}
		for _, from := range paths {
			operations = append(operations, Operation{Op: "move", Path: path, From: from}, Operation{Op: "copy", Path: path, From: from})
		}
	}
	for _, whole := range []string{doc, `{"other":1}`} {
		operations = append(operations, Operation{Op: "replace", Value: value.MustParse(whole)}, Operation{Op: "test", Value: value.MustParse(whole)})
	}
	for _, o := range operations {
		text := fmt.Sprintf(`[{"op":%q,"path":%q,"from":%q,"value":%s}]`, o.Op, o.Path, o.From, o.Value)
		reference, err := kubernetespatch.DecodePatch([]byte(text))
		if err != nil {
			t.Fatal(err)
		}
		want, wantErr := reference.Apply([]byte(doc))
		changing := draft.New(value.MustParse(doc))
		err = o.ApplyStrict(scope.New(t.Context(), 1<<20), changing)
		got := changing.Value()
		if (err != nil) != (wantErr != nil) || errors.Is(err, ErrTestFailed) != errors.Is(wantErr, kubernetespatch.ErrTestFailed) ||
			err == nil && !value.Equal(got, value.MustParse(string(want))) {
			t.Errorf("%s gives %s, %v; want %s, %v", text, got, err, want, wantErr)
		}
	}
}
