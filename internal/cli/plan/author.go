package plan

import (
	"context"

	authorizationv1 "k8s.io/api/authorization/v1"

	"sluice.dev/sluice/internal/cluster"
)

// selfAccessReviewer answers every access review for the user who plans, since that is who
// would submit the policy. Anyone may ask about their own rights.
type selfAccessReviewer struct{ *cluster.Client }

func (c selfAccessReviewer) Allowed(ctx context.Context, review authorizationv1.SubjectAccessReviewSpec) (authorizationv1.SubjectAccessReviewStatus, error) {
	return c.May(ctx, *review.ResourceAttributes)
}
