package template

import (
	"errors"
	"fmt"
	"path"
	"strconv"
	"strings"

	"sluice.dev/sluice/pkg/engine/internal/value"
)

// maxReferencedBytes bounds what references copy in all. It is more than the API
// server stores for a whole policy.
const maxReferencedBytes = 4 << 20

// ResolveReferences replaces each $(path) in the strings and keys of root with
// the value that it names in root, and each \$(text) with $(text). It comes
// before Compile, and must be applied to a value only once.
func ResolveReferences(root value.Value) (value.Value, error) {
	r := resolver{root: root}
	return r.value(root, position{})
}

type resolver struct {
	root   value.Value
	copied int
}

func (r *resolver) value(v value.Value, at position) (_ value.Value, err error) {
	switch v.Kind() {
	case value.KindString:
		text, err := r.text(v.Str(), at)
		return value.String(text), err
	case value.KindArray:
		items := make([]value.Value, len(v.Items()))
		for i, item := range v.Items() {
			if items[i], err = r.value(item, at.child(strconv.Itoa(i))); err != nil {
				return value.Value{}, err
			}
		}
		return value.Array(items...), nil
	case value.KindObject:
		members := make([]value.Member, len(v.Members()))
		for i, m := range v.Members() {
			if members[i].Key, err = r.text(m.Key, at); err != nil {
				return value.Value{}, err
			}
			if members[i].Value, err = r.value(m.Value, at.child(m.Key)); err != nil {
				return value.Value{}, err
			}
		}
		return value.Object(members...), nil
	default:
		return v, nil
	}
}

func (r *resolver) text(text string, at position) (_ string, err error) {
	if !strings.Contains(text, "$(") {
		return text, nil
	}
	words := strings.Split(text, " ")
	for i, word := range words {
		if words[i], err = r.word(word, at); err != nil {
			return "", err
		}
	}
	return strings.Join(words, " "), nil
}

// word resolves the reference in a piece of text that has no spaces. The reference
// ends at the word's last closing parenthesis, since its path may hold anchors.
func (r *resolver) word(word string, at position) (string, error) {
	end := strings.LastIndexByte(word, ')')
	if end < 0 {
		return word, nil
	}
	var out strings.Builder
	for rest := word[:end]; ; {
		before, reference, _ := strings.Cut(rest, "$(")
		if reference == "" {
			return out.String() + rest + word[end:], nil
		}
		if before, escaped := strings.CutSuffix(before, `\`); escaped {
			out.WriteString(before + "$(")
			rest = reference
			continue
		}
		target, err := r.target(reference, at)
		if err != nil {
			return "", resolveError("$("+reference+")", at.path, err)
		}
		return out.String() + before + target + word[end+1:], nil
	}
}

// target returns the text that a reference stands for.
func (r *resolver) target(reference string, at position) (string, error) {
	operator, name := cutOperator(reference)
	if !path.IsAbs(name) {
		name = "/" + strings.Join(at.keys, "/") + "/" + name
	}
	v, found := find(r.root, strings.TrimSuffix(path.Clean(name), "/"))
	switch {
	case !found:
		return "", errors.New(`the policy has no such field; write \$( for a literal $(`)
	case v.Kind() != value.KindString && (v.Kind() != value.KindNumber || operator == ""):
		return "", fmt.Errorf("the field must be a string, or a number after an operator, got %s", v.Kind())
	}
	text := operator + v.Text()
	r.copied += len(text)
	if r.copied > maxReferencedBytes {
		return "", fmt.Errorf("references copy more than the limit of %d bytes", maxReferencedBytes)
	}
	return text, nil
}

func cutOperator(reference string) (operator, name string) {
	for _, operator := range []string{">=", "<=", ">", "<", "!"} {
		if name, found := strings.CutPrefix(reference, operator); found {
			return operator, name
		}
	}
	return "", reference
}

// find follows a path that has a slash before each segment. Keys may contain
// slashes themselves, so each key that fits is tried.
func find(v value.Value, name string) (value.Value, bool) {
	if name == "" {
		return v, true
	}
	name, separated := strings.CutPrefix(name, "/")
	if !separated {
		return value.Value{}, false
	}
	if v.Kind() == value.KindArray {
		index, _, _ := strings.Cut(name, "/")
		if item, found := child(v, index); found {
			return find(item, name[len(index):])
		}
	}
	for _, m := range v.Members() {
		if rest, fits := strings.CutPrefix(name, stripAnchor(m.Key)); fits {
			if target, found := find(m.Value, rest); found {
				return target, true
			}
		}
	}
	return value.Value{}, false
}
