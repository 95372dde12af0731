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
	// Rotation returns the current rotation. It returns false while it is not known
	// whether all replicas support secrets.
	Rotation() (pathsecret.Rotation, bool)
	Subscribe() <-chan struct{}
}

// sharedFields are what one reconcile gives every configuration, whatever its webhooks.
type sharedFields struct {
	owner    ownership
	metadata extraMetadata
	rotation pathsecret.Rotation
	// baseURL is what the webhooks' URLs start with, if they name no Service.
	baseURL string
}

// addSecret applies the current rotation to a configuration. It updates the annotation,
// and puts the secret in front of the paths of the wanted webhooks.
func (c sharedFields) addSecret(configuration metav1.Object, stored, wanted []webhook) {
	before := registered.Configuration{Annotations: configuration.GetAnnotations()}
	for _, w := range stored {
		before.Clients = append(before.Clients, w.ClientConfig)
	}
	secrets := c.rotation.Apply(before, time.Now())
	configuration.SetAnnotations(labels.Merge(before.Annotations, labels.Set{pathsecret.Annotation: secrets.Encode()}))
	for i := range wanted {
		client := wanted[i].ClientConfig.DeepCopy()
		if client.URL != nil {
			*client.URL = c.baseURL + secrets.Prefix() + strings.TrimPrefix(*client.URL, c.baseURL)
		} else {
			*client.Service.Path = secrets.Prefix() + *client.Service.Path
		}
		wanted[i].ClientConfig = *client
	}
}
