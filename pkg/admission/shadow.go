package admission

import (
	"net/http"

	"github.com/go-logr/logr"
)

// withhold allows a request as it is, whatever its verdict or error. It logs the
// outcomes that no observer is told of.
func withhold(ctx *reviewContext, w http.ResponseWriter, answer *Answer, judged *verdict, err error) {
	answer.Denied = judged.denial != ""
	switch {
	case err != nil:
		answer.Status = statusOf(err)
		logr.FromContextOrDiscard(ctx).Error(err, "Would have left a request to the webhook's failurePolicy", "object", answer.Request.Ref().String())
	case answer.Denied && answer.Webhook == WebhookPolicy:
		logr.FromContextOrDiscard(ctx).Info("Would have refused a policy or exception", "object", answer.Request.Ref().String(), "reason", judged.denial)
	}
	new(verdict).write(w, ctx.uid)
}
