package webhookconfig

import (
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"sluice.dev/sluice/internal/server/pathsecret"
	"sluice.dev/sluice/internal/server/registered"
)

// Rotations says when the secrets in the webhooks' paths are replaced.
type Rotations interface {
	// Rotation is false while it is not known whether the replicas understand secrets.
	Rotation() (pathsecret.Rotation, bool)
	Subscribe() <-chan struct{}
}

// common is what one pass gives every configuration, whatever its webhooks.
type common struct {
	owner    ownership
	rotation pathsecret.Rotation
	// baseURL is what the webhooks' URLs start with, if they name no Service.
	baseURL string
}

// addSecret takes a configuration through the rotation. It updates the annotation,
// and puts the secret in front of the paths of the planned webhooks.
func (c common) addSecret(configuration metav1.Object, stored, planned []webhook) {
	before := registered.Configuration{Annotations: configuration.GetAnnotations()}
	for _, w := range stored {
		before.Clients = append(before.Clients, w.ClientConfig)
	}
	secrets := c.rotation.Apply(before, time.Now())
	configuration.SetAnnotations(labels.Merge(before.Annotations, labels.Set{pathsecret.Annotation: secrets.Encode()}))
	for i := range planned {
		client := planned[i].ClientConfig.DeepCopy()
		if client.URL != nil {
			*client.URL = c.baseURL + secrets.Prefix() + strings.TrimPrefix(*client.URL, c.baseURL)
		} else {
			*client.Service.Path = secrets.Prefix() + *client.Service.Path
		}
		planned[i].ClientConfig = *client
	}
}
