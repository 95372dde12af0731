package value

// Overlay merges objects key by key. Anywhere else, top replaces base.
func Overlay(base, top Value) Value {
	if base.kind != KindObject || top.kind != KindObject {
		return top
	}
	members := append([]Member(nil), base.Members()...)
	for _, m := range top.Members() {
		members = append(members, Member{m.Key, Overlay(base.At(m.Key), m.Value)})
	}
	return Object(members...)
}
