package value

import (
	"strconv"
	"strings"
)

// FieldPath extends a path by a key, as in metadata.name or metadata.labels["app.kubernetes.io/name"].
func FieldPath(path, key string) string {
	if key == "" || strings.ContainsAny(key, `./[]" `) {
		return path + "[" + strconv.Quote(key) + "]"
	}
	return strings.TrimPrefix(path+"."+key, ".")
}
