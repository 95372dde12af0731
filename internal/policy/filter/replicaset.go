package filter

import (
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	authenticationv1 "k8s.io/api/authentication/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apiserver/pkg/authentication/user"

	"sluice.dev/sluice/pkg/engine"
)

// managesDeployment reports whether the control plane is writing a Deployment's
// ReplicaSet. Refusing that would stall the rollout that fixes a violation, and
// mutating it would make the controller create ReplicaSets without end. The owner
// alone proves nothing, since anyone can write an owner reference.
func managesDeployment(request *engine.Request) bool {
	a := request.Attributes()
	if a.Kind.Kind != "ReplicaSet" || a.Kind.Group != appsv1.GroupName || !isControlPlane(a.User) {
		return false
	}
	return request.ControlledBy(appsv1.SchemeGroupVersion.WithKind("Deployment").GroupKind())
}

// isControlPlane includes system:masters, as which some clusters run their
// controllers. Its members could delete the webhooks anyway.
func isControlPlane(requester authenticationv1.UserInfo) bool {
	return requester.Username == user.KubeControllerManager ||
		strings.HasPrefix(requester.Username, "system:serviceaccount:"+metav1.NamespaceSystem+":") ||
		slices.Contains(requester.Groups, user.SystemPrivilegedGroup)
}
