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

// unescapeHTML undoes the escapes that only a web page needs.
var unescapeHTML = strings.NewReplacer(`\\`, `\\`, `\u003c`, "<", `\u003e`, ">", `\u0026`, "&")

// Readable returns a value as JSON for people.
func (v Value) Readable() string { return unescapeHTML.Replace(v.String()) }
