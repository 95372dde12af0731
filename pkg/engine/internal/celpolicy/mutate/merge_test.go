package mutate

import (
	"math/rand/v2"
	"testing"

	"sigs.k8s.io/structured-merge-diff/v6/typed"

	"sluice.dev/sluice/pkg/engine/internal/value"
)

const crateSchema = `types:
- name: crate
  map:
    fields:
    - {name: id, type: {scalar: numeric}}
    - {name: inner, type: {namedType: crate}}
    - {name: sealed, type: {namedType: crate, elementRelationship: atomic}}
    - {name: keyed, type: {list: {elementType: {namedType: crate}, elementRelationship: associative, keys: [id]}}}
    - {name: set, type: {list: {elementType: {scalar: numeric}, elementRelationship: associative}}}
    - {name: plain, type: {list: {elementType: {scalar: numeric}, elementRelationship: atomic}}}
`

func randomCrate(r *rand.Rand, depth int) value.Value {
	var crates, ids []value.Value
	for _, id := range r.Perm(4)[:r.IntN(3)] {
		if ids = append(ids, value.Int(int64(id))); depth > 0 {
			crates = append(crates, randomCrate(r, depth-1).With("id", value.Int(int64(id))))
		}
	}
	members := []value.Member{
		{Key: "id", Value: value.Int(r.Int64N(4))}, {Key: "keyed", Value: value.Array(crates...)},
		{Key: "set", Value: value.Array(ids...)}, {Key: "plain", Value: value.Array(ids...)},
	}
	if depth > 0 {
		members = append(members, value.Member{Key: "inner", Value: randomCrate(r, depth-1)}, value.Member{Key: "sealed", Value: randomCrate(r, depth-1)})
	}
	crate := value.Object()
	for _, member := range members {
		switch r.IntN(6) {
		case 0, 1:
		case 2:
			crate = crate.With(member.Key, value.Value{})
		default:
			crate = crate.With(member.Key, member.Value)
		}
	}
	return crate
}

func TestMergeAgreesWithMergingTheWholeObject(t *testing.T) {
	parser, err := typed.NewParser(crateSchema)
	if err != nil {
		t.Fatal(err)
	}
	kind, r := parser.Type("crate"), rand.New(rand.NewPCG(1, 2))
	for range 1000 {
		live, patch := randomCrate(r, 2), randomCrate(r, 2)
		before := live.String()
		want, wantErr := mergeWhole(kind, live, patch)
		got, err := merge(&kind, live, patch, true)
		if err != nil || wantErr != nil || !value.Equal(got, want) || live.String() != before {
			t.Fatalf("%s with %s gives %s, %v; want %s, %v", before, patch, got, err, want, wantErr)
		}
	}
}
