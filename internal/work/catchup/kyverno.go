package catchup

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	admissionv1 "k8s.io/api/admission/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	kjson "k8s.io/apimachinery/pkg/util/json"
	"k8s.io/client-go/dynamic"

	"sluice.dev/sluice/internal/cluster"
	kyvernov1 "sluice.dev/sluice/pkg/apis/kyverno/v1"
	policiesv1 "sluice.dev/sluice/pkg/apis/policies/v1"
	sluicev1 "sluice.dev/sluice/pkg/apis/sluice/v1"
	"sluice.dev/sluice/pkg/engine"
)

// kyvernoRequests is where Kyverno stores its background work.
var kyvernoRequests = schema.GroupVersionResource{Group: "kyverno.io", Version: "v2", Resource: "updaterequests"}

// kyvernoRequest is what Sluice reads of one of Kyverno's UpdateRequests.
type kyvernoRequest struct {
	metav1.ObjectMeta `json:"metadata"`
	Spec              struct {
		RequestType string `json:"requestType"`
		// Policy is NAME or NAMESPACE/NAME.
		Policy string `json:"policy"`
		// A request to generate has RuleContext, and one to mutate has Rule and Resource.
		RuleContext []kyvernoTask            `json:"ruleContext"`
		Rule        string                   `json:"rule"`
		Resource    sluicev1.ObjectReference `json:"resource"`
		Context     struct {
			AdmissionRequestInfo struct {
				// AdmissionRequest is empty unless a request for the trigger caused the work.
				AdmissionRequest map[string]any `json:"admissionRequest"`
			} `json:"admissionRequestInfo"`
		} `json:"context"`
	} `json:"spec"`
	Status struct {
		State      string `json:"state"`
		RetryCount int    `json:"retryCount"`
	} `json:"status"`

	// unreadable is why the fields could not be read, if they could not.
	unreadable error
}

// kyvernoTask is one rule's work for one trigger.
type kyvernoTask struct {
	Rule             string                   `json:"rule"`
	Trigger          sluicev1.ObjectReference `json:"trigger"`
	DeleteDownstream bool                     `json:"deleteDownstream"`
}

// requestTypes says which policies and rules each of Kyverno's request types is for.
var requestTypes = map[string]struct {
	clusterKind, namespacedKind string
	rules                       engine.RuleType
	// namesRules says that the request names the rules to run. Otherwise it is for all of them.
	namesRules bool
}{
	"generate":     {kyvernov1.ClusterPolicyKind, kyvernov1.PolicyKind, engine.Generate, true},
	"mutate":       {kyvernov1.ClusterPolicyKind, kyvernov1.PolicyKind, engine.MutateExisting, true},
	"cel-generate": {policiesv1.GeneratingPolicyKind, policiesv1.NamespacedGeneratingPolicyKind, engine.Generate, false},
	"cel-mutate":   {policiesv1.MutatingPolicyKind, policiesv1.NamespacedMutatingPolicyKind, engine.MutateExisting, false},
}

// listKyvernoRequests returns those of some namespaces, oldest first. Kyverno keeps at most a thousand by default.
func listKyvernoRequests(ctx context.Context, client dynamic.Interface, namespaces []string) ([]*kyvernoRequest, error) {
	var all []*kyvernoRequest
	for _, namespace := range namespaces {
		for object, err := range cluster.Objects(ctx, client.Resource(kyvernoRequests).Namespace(namespace), cluster.PageSize) {
			if apierrors.IsNotFound(err) {
				return nil, nil // the cluster lacks the CRD
			}
			if err != nil {
				return nil, fmt.Errorf("listing Kyverno's UpdateRequests: %w", err)
			}
			request := &kyvernoRequest{}
			text, err := object.MarshalJSON()
			if err != nil {
				return nil, err
			}
			request.unreadable = kjson.Unmarshal(text, request)
			all = append(all, request)
		}
	}
	slices.SortStableFunc(all, func(a, b *kyvernoRequest) int { return a.CreationTimestamp.Compare(b.CreationTimestamp.Time) })
	return all, nil
}

func (r *kyvernoRequest) key() string { return r.Namespace + "/" + r.Name }

func (r *kyvernoRequest) delete(ctx context.Context, client dynamic.Interface) error {
	err := client.Resource(kyvernoRequests).Namespace(r.Namespace).Delete(ctx, r.Name, metav1.DeleteOptions{})
	if err != nil && !apierrors.IsNotFound(err) {
		return fmt.Errorf("deleting Kyverno's UpdateRequest %s/%s: %w", r.Namespace, r.Name, err)
	}
	return nil
}

// done reports whether Kyverno has carried the request out, and has yet to delete it.
func (r *kyvernoRequest) done() bool {
	return r.Status.State == "Completed" || r.Status.State == "Skip"
}

func (r *kyvernoRequest) policy() engine.Key {
	kinds := requestTypes[r.Spec.RequestType]
	if namespace, name, namespaced := strings.Cut(r.Spec.Policy, "/"); namespaced {
		return engine.Key{Kind: kinds.namespacedKind, Namespace: namespace, Name: name}
	}
	return engine.Key{Kind: kinds.clusterKind, Name: r.Spec.Policy}
}

func (r *kyvernoRequest) tasks() []kyvernoTask {
	if len(r.Spec.RuleContext) > 0 {
		return r.Spec.RuleContext
	}
	return []kyvernoTask{{Rule: r.Spec.Rule, Trigger: r.Spec.Resource}}
}

// asksFor reports whether one of some tasks of the request is for a rule.
func (r *kyvernoRequest) asksFor(rule *engine.Rule, tasks ...kyvernoTask) bool {
	kind := requestTypes[r.Spec.RequestType]
	if rule.Program.Key != r.policy() || rule.Type != kind.rules {
		return false
	}
	return !kind.namesRules || slices.ContainsFunc(tasks, func(task kyvernoTask) bool { return task.Rule == rule.Name || task.Rule == "" })
}

// admitted returns the admission request that caused the work, or nil if none did. It
// is also nil for a request that came before its object had a UID, which nothing could confirm.
func (r *kyvernoRequest) admitted(e *engine.Engine) (*engine.Request, error) {
	fields := r.Spec.Context.AdmissionRequestInfo.AdmissionRequest
	if operation, _ := fields["operation"].(string); operation == "" {
		return nil, nil
	}
	review, err := json.Marshal(map[string]any{"apiVersion": admissionv1.SchemeGroupVersion.String(), "kind": "AdmissionReview", "request": fields})
	if err != nil {
		return nil, err
	}
	request, err := e.DecodeReview(string(review))
	if err != nil || request.Stored() && request.Ref().UID == "" {
		return nil, err
	}
	return request, nil
}
