package v1

import (
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
)

// ContextEntry declares a variable. It has exactly one source.
type ContextEntry struct {
	// Name is the variable's name.
	Name string `json:"name"`
	// ConfigMap gives a ConfigMap's data and metadata.
	ConfigMap *ConfigMapReference `json:"configMap,omitempty"`
	// APICall gives the response of the API server or of a service.
	APICall *APICall `json:"apiCall,omitempty"`
	// ImageRegistry gives an image's manifest and configuration.
	ImageRegistry *ImageRegistry `json:"imageRegistry,omitempty"`
	// Variable gives a literal or computed value.
	Variable *Variable `json:"variable,omitempty"`
	// GlobalReference gives the data of a GlobalContextEntry.
	GlobalReference *GlobalReference `json:"globalReference,omitempty"`
}

// ConfigMapReference names a ConfigMap.
type ConfigMapReference struct {
	// Name is the ConfigMap's name.
	Name string `json:"name"`
	// Namespace is the ConfigMap's namespace.
	Namespace string `json:"namespace,omitempty"`
}

// APICall is an HTTP request whose JSON response becomes a variable.
type APICall struct {
	// URLPath is a path on the API server, with an optional query.
	URLPath string `json:"urlPath,omitempty"`
	// Method is the HTTP method.
	// +kubebuilder:validation:Enum=GET;POST
	// +kubebuilder:default=GET
	Method string `json:"method,omitempty"`
	// Data is sent as one JSON object.
	Data []RequestData `json:"data,omitempty"`
	// Service is called instead of the API server.
	Service *ServiceCall `json:"service,omitempty"`
	// Default is the value when the call fails.
	// +kubebuilder:validation:Schemaless
	// +kubebuilder:pruning:PreserveUnknownFields
	Default *apiextensionsv1.JSON `json:"default,omitempty"`
	// JMESPath transforms the response.
	JMESPath string `json:"jmesPath,omitempty"`
}

// RequestData is one member of a request's body.
type RequestData struct {
	// Key is the member's name.
	Key string `json:"key"`
	// Value is any JSON.
	// +kubebuilder:validation:Schemaless
	// +kubebuilder:pruning:PreserveUnknownFields
	Value *apiextensionsv1.JSON `json:"value"`
}

// ServiceCall addresses a service other than the API server.
type ServiceCall struct {
	// URL is the full address.
	URL string `json:"url"`
	// Headers are added to the request.
	Headers []HTTPHeader `json:"headers,omitempty"`
	// CABundle holds the PEM certificates that vouch for the service.
	CABundle string `json:"caBundle,omitempty"`
}

// HTTPHeader is one header of a request.
type HTTPHeader struct {
	// Key is the header's name.
	Key string `json:"key"`
	// Value is the header's value.
	Value string `json:"value"`
}

// ImageRegistry looks an image up in its registry.
type ImageRegistry struct {
	// Reference names the image.
	Reference string `json:"reference"`
	// JMESPath transforms the result.
	JMESPath string `json:"jmesPath,omitempty"`
	// ImageRegistryCredentials say how to log in.
	ImageRegistryCredentials *ImageRegistryCredentials `json:"imageRegistryCredentials,omitempty"`
}

// ImageRegistryCredentials say how to log in to an image registry.
type ImageRegistryCredentials struct {
	// AllowInsecureRegistry permits a registry without trusted TLS.
	AllowInsecureRegistry bool `json:"allowInsecureRegistry,omitempty"`
	// Providers are credential helpers.
	// +kubebuilder:validation:items:Enum=default;amazon;azure;google;github
	Providers []string `json:"providers,omitempty"`
	// Secrets name image pull Secrets.
	Secrets []string `json:"secrets,omitempty"`
}

// Variable is a literal or computed value.
type Variable struct {
	// Value is any JSON.
	// +kubebuilder:validation:Schemaless
	// +kubebuilder:pruning:PreserveUnknownFields
	Value *apiextensionsv1.JSON `json:"value,omitempty"`
	// JMESPath is evaluated against value if there is one, else against all variables.
	JMESPath string `json:"jmesPath,omitempty"`
	// Default is the value when jmesPath fails or gives null.
	// +kubebuilder:validation:Schemaless
	// +kubebuilder:pruning:PreserveUnknownFields
	Default *apiextensionsv1.JSON `json:"default,omitempty"`
}

// GlobalReference reads a GlobalContextEntry.
type GlobalReference struct {
	// Name is written entry or entry.projection.
	Name string `json:"name"`
	// JMESPath transforms the data.
	JMESPath string `json:"jmesPath,omitempty"`
}
