package admission

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"unicode"

	"github.com/go-logr/logr"
	admissionv1 "k8s.io/api/admission/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

const jsonType = "application/json"

// verdict is the answer to a review. The zero verdict allows.
type verdict struct {
	denial string
	// retryable says that the same request may be allowed later.
	retryable bool
	// throttled asks the client to send the request again in a second, which client-go does by itself.
	throttled bool
	// dispatched says that the Dispatcher may have kept the request.
	dispatched bool
	warnings   []string
	patch      []byte
}

// write sends the verdict as an admission.k8s.io/v1 AdmissionReview.
func (v verdict) write(w http.ResponseWriter, uid string) {
	w.Header().Set("Content-Type", jsonType)
	w.Header()["Date"] = nil      // The API server does not read it, so net/http need not format it.
	_, _ = w.Write(v.encode(uid)) // This fails only if the API server has gone.
}

func (v verdict) encode(uid string) []byte {
	// Nearly every answer allows and says nothing more, and differs only in its uid.
	needsNoEscapes := strings.Trim(uid, "0123456789abcdef-") == ""
	if v.denial == "" && len(v.patch) == 0 && len(v.warnings) == 0 && needsNoEscapes {
		const (
			before = `{"kind":"AdmissionReview","apiVersion":"admission.k8s.io/v1","response":{"uid":"`
			after  = `","allowed":true}}`
		)
		return []byte(before + uid + after)
	}
	response := &admissionv1.AdmissionResponse{UID: types.UID(uid), Allowed: v.denial == ""}
	if !response.Allowed {
		response.Result = &metav1.Status{Status: metav1.StatusFailure, Message: v.denial}
		if v.retryable {
			response.Result.Reason = metav1.StatusReasonServiceUnavailable
			response.Result.Code = http.StatusServiceUnavailable
		}
		if v.throttled {
			response.Result.Reason = metav1.StatusReasonTooManyRequests
			response.Result.Code = http.StatusTooManyRequests
			response.Result.Details = &metav1.StatusDetails{RetryAfterSeconds: 1}
		}
	}
	if len(v.patch) > 0 {
		response.PatchType = new(admissionv1.PatchTypeJSONPatch)
		response.Patch = v.patch
	}
	for _, warning := range v.warnings {
		response.Warnings = append(response.Warnings, oneLine(warning))
	}
	body, _ := json.Marshal(&admissionv1.AdmissionReview{ // API types always encode.
		TypeMeta: metav1.TypeMeta{APIVersion: "admission.k8s.io/v1", Kind: "AdmissionReview"},
		Response: response,
	})
	return body
}

// oneLine turns each run of control characters into a space, because the API
// server drops a warning that holds one.
func oneLine(text string) string {
	return strings.Join(strings.FieldsFunc(text, unicode.IsControl), " ")
}

// httpError is an error with an HTTP status other than 500.
type httpError struct {
	status  int
	message string
}

func (f *httpError) Error() string { return f.message }

func httpErrorf(status int, format string, args ...any) error {
	return &httpError{status, fmt.Sprintf(format, args...)}
}

func statusOf(err error) int {
	if f, ok := errors.AsType[*httpError](err); ok {
		return f.status
	}
	return http.StatusInternalServerError
}

// reject answers with an HTTP error, whose text the API server passes on.
func reject(log logr.Logger, w http.ResponseWriter, err error) {
	status := statusOf(err)
	if status == http.StatusInternalServerError {
		log.Error(err, "Could not judge a review")
	} else {
		log.Info("Turned a review away", "status", status, "reason", err.Error())
	}
	WriteError(w, status, err.Error())
}
