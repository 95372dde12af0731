package engine

import (
	"context"
	"fmt"
	"slices"
	"strings"

	admissionv1 "k8s.io/api/admission/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"sluice.dev/sluice/pkg/engine/internal/eval"
	"sluice.dev/sluice/pkg/engine/internal/value"
)

// validateEffect judges what a scale or an eviction would do to its object, and
// adds that to the response for the request as it was sent. The API server
// makes the change without another review.
func (e *Engine) validateEffect(r *run, sent Response) (Response, error) {
	if r.Subresource == "" || r.Offline || sent.Denied() {
		return sent, nil
	}
	effect, positions, err := e.effectOf(r)
	if effect == nil {
		return sent, err
	}
	narrowed := *r.set
	narrowed.only = positions
	response, err := e.Validate(r.Context(), &narrowed, &Request{data: *effect, explain: r.explain})
	response.Asked, response.Results = sent.Asked, append(sent.Results, response.Results...)
	if !response.Denied() {
		response.Warnings = append(sent.Warnings, response.Warnings...)
	}
	return response, err
}

// effectOf returns the request on the object that has the same effect as the
// run's, and the rules to judge it by. It is nil if there are none.
func (e *Engine) effectOf(r *run) (*eval.Request, []int32, error) {
	var effect *eval.Request
	switch {
	case r.Subresource == "eviction" && r.IsPod():
		effect = r.AsRequestOnParent(admissionv1.Delete)
	case r.Subresource == "scale" && r.Operation == admissionv1.Update:
		effect = r.AsRequestOnParent(admissionv1.Update)
	default:
		return nil, nil, nil
	}
	positions := slices.DeleteFunc(slices.Clone(r.set.candidates(eval.Validating, effect)), func(position int32) bool {
		return !r.set.rules[position].implies(r.Subresource)
	})
	var replicasPath []string
	if len(positions) > 0 && r.Subresource == "scale" {
		var err error
		if replicasPath, err = e.replicasPath(r.Context(), r.Request); err != nil {
			return nil, nil, err
		}
		// A rule that freezes an object for its users is not meant to stop its autoscaler.
		field, autoscaler := replicasPath[len(replicasPath)-1], r.User.Username == horizontalPodAutoscaler
		positions = slices.DeleteFunc(positions, func(position int32) bool {
			scaling := r.set.rules[position].scaling
			return !scaling.names(field) && (autoscaler || !scaling.anyChange)
		})
	}
	if len(positions) == 0 {
		return nil, nil, nil
	}
	r.PolicyNamespace = "" // the last rule's confinement has no bearing on this read
	stored, err := r.StoredParent()
	if err != nil || stored.IsNull() {
		return nil, nil, err
	}
	effect.OldObject, effect.Doc = stored, effect.Doc.With("oldObject", stored)
	if r.Subresource == "eviction" {
		effect.Doc = effect.Doc.With("options", r.Object.At("deleteOptions"))
		return effect.WithObject(value.Value{}), positions, nil
	}
	replicas, _ := r.Object.At("spec", "replicas").Int() // a Scale leaves out zero
	return effect.WithObject(stored.WithAt(replicasPath, value.Int(replicas))), positions, nil
}

// horizontalPodAutoscaler is the account of Kubernetes' own autoscaler.
const horizontalPodAutoscaler = "system:serviceaccount:kube-system:horizontal-pod-autoscaler"

// replicasPath returns the field that a request on a scale subresource sets.
func (e *Engine) replicasPath(ctx context.Context, request *eval.Request) ([]string, error) {
	usual := []string{"spec", "replicas"}
	if slices.ContainsFunc(scalableResources, func(r APIResource) bool { return r.Resource == request.Resource }) {
		return usual, nil
	}
	name := request.Resource.GroupResource().String()
	definition, err := e.cluster.Get(ctx, Ref{APIVersion: "apiextensions.k8s.io/v1", Kind: "CustomResourceDefinition", Name: name})
	switch {
	case apierrors.IsNotFound(err): // an aggregated API does not say
		return usual, nil
	case err != nil:
		return nil, fmt.Errorf("failed to get the definition of %s: %w", name, err)
	}
	versions, _, _ := unstructured.NestedFieldNoCopy(definition.Object, "spec", "versions")
	list, _ := versions.([]any)
	for _, item := range list {
		version, _ := item.(map[string]any)
		path, found, _ := unstructured.NestedString(version, "subresources", "scale", "specReplicasPath")
		if found && version["name"] == request.Resource.Version {
			return strings.Split(strings.TrimPrefix(path, "."), "."), nil
		}
	}
	return usual, nil
}

// keepRunningContainers undoes what mutate rules did to the ephemeral containers that a Pod
// has already. They are immutable, so the API server would refuse the whole request.
func (r *run) keepRunningContainers() {
	if r.Subresource != "ephemeralcontainers" || !r.IsPod() {
		return
	}
	path := []string{"spec", "ephemeralContainers"}
	running, arrived := r.OldObject.At(path...).Items(), r.Arrived.At(path...).Items()
	if len(running) == 0 || value.Equal(r.Object.At(path...), r.Arrived.At(path...)) {
		return
	}
	containers := slices.Clone(r.Object.At(path...).Items())
	for i, container := range containers {
		sameName := func(other value.Value) bool { return other.At("name").Str() == container.At("name").Str() }
		if at := slices.IndexFunc(arrived, sameName); at >= 0 && slices.ContainsFunc(running, sameName) {
			containers[i] = arrived[at]
		}
	}
	r.SetRequest(r.WithObject(r.Object.WithAt(path, value.Array(containers...))))
}
