package cluster

import (
	"net/http"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/json"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"
)

// newDynamicClient returns a dynamic client that decodes each list once. client-go's
// own decodes every item twice and copies its text, and long lists are most of what
// a restart or a scan costs.
func newDynamicClient(config *rest.Config, httpClient *http.Client) (dynamic.Interface, error) {
	config = dynamic.ConfigFor(config)
	config.NegotiatedSerializer = listSerializer{config.NegotiatedSerializer}
	client, err := rest.UnversionedRESTClientForConfigAndClient(config, httpClient)
	if err != nil {
		return nil, err
	}
	return dynamic.New(client), nil
}

type listSerializer struct{ runtime.NegotiatedSerializer }

func (s listSerializer) DecoderToVersion(decoder runtime.Decoder, version runtime.GroupVersioner) runtime.Decoder {
	return listDecoder{s.NegotiatedSerializer.DecoderToVersion(decoder, version)}
}

// listDecoder decodes lists in JSON, and leaves all else to client-go, errors included.
type listDecoder struct{ runtime.Decoder }

func (d listDecoder) Decode(data []byte, defaults *schema.GroupVersionKind, into runtime.Object) (runtime.Object, *schema.GroupVersionKind, error) {
	list, wantsList := into.(*unstructured.UnstructuredList)
	var reply unstructured.Unstructured
	if !wantsList || json.Unmarshal(data, &reply.Object) != nil || !reply.IsList() {
		return d.Decoder.Decode(data, defaults, into)
	}
	list.SetUnstructuredContent(reply.Object)
	delete(list.Object, "items")
	// The API server leaves the kind out of the items of a built-in list.
	for i := range list.Items {
		if item := &list.Items[i]; item.GetKind() == "" && item.GetAPIVersion() == "" {
			item.SetKind(strings.TrimSuffix(list.GetKind(), "List"))
			item.SetAPIVersion(list.GetAPIVersion())
		}
	}
	return list, new(list.GroupVersionKind()), nil
}
