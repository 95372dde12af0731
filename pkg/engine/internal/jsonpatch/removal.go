package jsonpatch

import (
	"slices"
	"strings"
)

// RemovalIndexes returns the expression of each variable that gives the position
// of an element which the patch takes out of its list, with a remove or a move.
// A removal does not count if the patch also inserts into that list before its
// end, since the later elements then keep their positions. Operations and paths
// that a variable supplies whole are not seen.
func RemovalIndexes(text string) (expressions []string) {
	src, err := parseSource(text)
	if err != nil {
		return nil
	}
	var removals, refilled []string
	for _, item := range src.root.Items() {
		op, path := item.At("op").Str(), item.At("path").Str()
		switch op {
		case "remove":
			removals = append(removals, path)
		case "move":
			removals = append(removals, item.At("from").Str())
		}
		if list, last := src.splitPath(path); last != "-" && (op == "add" || op == "copy" || op == "move") {
			refilled = append(refilled, list)
		}
	}
	for _, path := range removals {
		list, last := src.splitPath(path)
		if variable := src.variables[last]; strings.HasPrefix(variable, "{{") && !slices.Contains(refilled, list) {
			expressions = append(expressions, variable[len("{{"):len(variable)-len("}}")])
		}
	}
	return expressions
}

// splitPath splits a path before its last segment, which keeps its placeholders.
// The parent has its variables back and no spaces, so that two can be compared.
func (src *source) splitPath(path string) (parent, last string) {
	i := strings.LastIndexByte(path, '/') + 1
	return strings.ReplaceAll(src.restorer.Replace(path[:i]), " ", ""), path[i:]
}
