package admission

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"unicode"

	"github.com/go-logr/logr"
)

const jsonType = "application/json"

// jsonHeader is shared by all responses; net/http only reads it.
var jsonHeader = []string{jsonType}

var buffers = sync.Pool{New: func() any { return new([1024]byte) }}

// verdict is the answer to a review. The zero verdict allows.
type verdict struct {
	denial string
	// retryable says that the same request may be allowed later.
	retryable bool
	// dispatched says that the Dispatcher may have kept the request.
	dispatched bool
	warnings   []string
	patch      []byte
}

// write sends the verdict as an admission.k8s.io/v1 AdmissionReview.
func (v *verdict) write(w http.ResponseWriter, uid string) {
	buffer := buffers.Get().(*[1024]byte)
	defer buffers.Put(buffer)

	b := buffer[:0]
	b = append(b, `{"kind":"AdmissionReview","apiVersion":"admission.k8s.io/v1","response":{"uid":`...)
	b = appendString(b, uid)
	if v.denial == "" {
		b = append(b, `,"allowed":true`...)
	} else {
		b = append(b, `,"allowed":false,"status":{"status":"Failure","message":`...)
		b = appendString(b, v.denial)
		if v.retryable {
			b = append(b, `,"reason":"ServiceUnavailable","code":503`...)
		}
		b = append(b, '}')
	}
	if len(v.patch) > 0 {
		b = append(b, `,"patchType":"JSONPatch","patch":"`...)
		b = append(base64.StdEncoding.AppendEncode(b, v.patch), '"')
	}
	if len(v.warnings) > 0 {
		b = append(b, `,"warnings":[`...)
		for _, warning := range v.warnings {
			b = append(appendString(b, oneLine(warning)), ',')
		}
		b[len(b)-1] = ']'
	}
	w.Header()["Content-Type"] = jsonHeader
	_, _ = w.Write(append(b, "}}"...)) // fails only if the API server has gone
}

func appendString(b []byte, s string) []byte {
	for i := range len(s) {
		if c := s[i]; c < ' ' || c > '~' || c == '"' || c == '\\' {
			quoted, _ := json.Marshal(s) // a string always encodes
			return append(b, quoted...)
		}
	}
	return append(append(append(b, '"'), s...), '"')
}

// oneLine turns each run of control characters into a space, because the API
// server drops a warning that holds one.
func oneLine(text string) string {
	return strings.Join(strings.FieldsFunc(text, unicode.IsControl), " ")
}

// failure is an error with an HTTP status other than 500.
type failure struct {
	status  int
	message string
}

func (f *failure) Error() string { return f.message }

func failf(status int, format string, args ...any) error {
	return &failure{status, fmt.Sprintf(format, args...)}
}

func statusOf(err error) int {
	if f, ok := errors.AsType[*failure](err); ok {
		return f.status
	}
	return http.StatusInternalServerError
}

// reject answers with an HTTP error, whose text the API server passes on.
func reject(ctx context.Context, w http.ResponseWriter, err error) {
	status := statusOf(err)
	log := logr.FromContextOrDiscard(ctx)
	if status == http.StatusInternalServerError {
		log.Error(err, "Could not judge a review")
	} else {
		log.Info("Turned a review away", "status", status, "reason", err.Error())
	}
	WriteError(w, status, err.Error())
}
