package admission

// allowInShadow allows a request as it is, whatever its verdict or error. It logs
// the outcomes that no observer is told of.
func (c *call) allowInShadow(uid string, judged verdict, err error) {
	switch {
	case err != nil:
		c.answer.Status = statusOf(err)
		c.log().Error(err, "Would have left a request to the webhook's failurePolicy", "object", c.answer.Request.Ref().String())
	case c.answer.Denied && c.answer.Webhook == WebhookPolicy:
		c.log().Info("Would have refused a policy or exception", "object", c.answer.Request.Ref().String(), "reason", judged.denial)
	}
	verdict{}.write(c.w, uid)
}
