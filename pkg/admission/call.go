package admission

import (
	"context"
	"fmt"
	"net/http"
	"runtime/debug"
	"strings"
	"time"

	"github.com/go-logr/logr"

	"sluice.dev/sluice/pkg/engine"
)

// call is the state of one call of a webhook.
type call struct {
	w     http.ResponseWriter
	r     *http.Request
	start time.Time
	// ctx is the review's context once that is decoded, and the HTTP request's until then.
	ctx context.Context
	// answer is filled in along the way, for the Meter.
	answer Answer
	// reusable says that nothing refers to the request any more, so that the
	// engine may reuse its memory.
	reusable bool
}

// log returns a logger that names the review, once that is decoded.
func (c *call) log() logr.Logger { return logr.FromContextOrDiscard(c.ctx) }

// serve returns the handler of a webhook whose reviews are decided by judge.
func (h *handler) serve(webhook Webhook, judge judge) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		c := call{
			w:      w,
			r:      r,
			start:  time.Now(),
			ctx:    r.Context(),
			answer: Answer{Webhook: webhook, Status: http.StatusOK},
		}
		if err := h.answer(&c, judge); err != nil {
			c.answer.Status = statusOf(err)
			busy := c.answer.Status == http.StatusTooManyRequests || c.answer.Status == http.StatusServiceUnavailable
			if busy && !h.options.Shadow {
				// The API server then asks again, for as long as its timeout allows.
				w.Header().Set("Retry-After", "1")
			}
			reject(c.log(), w, err)
		}
		if h.Meter != nil {
			c.answer.Duration = time.Since(c.start)
			h.Meter.Answered(c.answer)
		}
		if c.reusable {
			c.answer.Request.Release()
		}
	}
}

// answer writes a verdict, or else returns why there is none.
func (h *handler) answer(c *call, judge judge) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("internal error: %v", cause)
			c.log().Error(err, "Recovered from a panic", "stack", string(debug.Stack()))
		}
	}()
	limit, err := h.evaluationTime(c.r)
	if err != nil {
		return err
	}
	size, err := bodySize(c.r, h.options.MaxBodyBytes)
	if err != nil {
		return err
	}
	reserved, err := h.load.reserve()
	if err != nil {
		return err
	}
	defer reserved.release()
	request, err := h.decode(c.r, size, &reserved)
	if err != nil {
		return err
	}
	c.answer.Request = request

	// The uid is cloned, so that a logger that is kept does not keep the whole body.
	uid := strings.Clone(request.Attributes().UID)
	ctx := &reviewContext{parent: c.r.Context(), uid: uid, start: c.start, limit: limit}
	defer ctx.end()
	c.ctx = ctx

	verdict, err := judge(ctx, c.r.URL.Path, request)
	c.answer.Denied = verdict.denial != ""
	switch {
	case h.options.Shadow:
		c.allowInShadow(uid, verdict, err)
	case err != nil:
		return err
	default:
		if logr.FromContextOrDiscard(c.r.Context()).V(1).Enabled() {
			c.log().V(1).Info("Judged a review", "path", c.r.URL.Path,
				"operation", request.Attributes().Operation, "object", request.Ref().String(), "allowed", !c.answer.Denied)
		}
		verdict.write(c.w, uid)
	}
	c.reusable = err == nil && !verdict.dispatched
	return nil
}

// evaluationTime returns how long a review may take, so that its answer still
// reaches the API server before that gives up.
func (h *handler) evaluationTime(r *http.Request) (time.Duration, error) {
	timeout, err := requestTimeout(r)
	if err != nil {
		return 0, err
	}
	margin := min(h.options.TimeoutMargin, timeout/2)
	return min(timeout-margin, h.options.MaxTime), nil
}

// decode reads and parses a body of at most size bytes. It reserves the memory for
// each of the two steps before it takes that step.
func (h *handler) decode(r *http.Request, size int64, reserved *reservation) (*engine.Request, error) {
	if err := reserved.resize(size); err != nil {
		return nil, err
	}
	body, err := readBody(r, h.options.MaxBodyBytes)
	if err != nil {
		return nil, err
	}
	if err := reserved.resize(int64(len(body) + h.Engine.DecodedSize(body))); err != nil {
		return nil, err
	}
	request, err := h.Engine.DecodeReview(body)
	if err != nil {
		return nil, httpErrorf(http.StatusBadRequest, "invalid AdmissionReview: %v", err)
	}
	return request, nil
}
