package login

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/policy"
	"github.com/Azure/azure-sdk-for-go/sdk/azidentity"
	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/service/ecr"
	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"
	"golang.org/x/oauth2/google"
	"k8s.io/apimachinery/pkg/util/cache"
)

const (
	// maxCloudTokens is how many registries of one cloud keep their token.
	maxCloudTokens = 64
	// A token is replaced expiryMargin before it expires, so that it outlasts a fetch.
	expiryMargin = 2 * time.Minute
	// maxTokenLife bounds how long a token is used after Sluice's identity has changed.
	maxTokenLife = time.Hour
)

// These are the only hosts that are sent a cloud's token. Amazon's region is spelt out,
// because anyone can own a name such as 123456789012.dkr.ecr.s3.amazonaws.com.
var (
	amazonHosts = regexp.MustCompile(`^\d{12}\.dkr[.-]ecr(-fips)?\.([a-z]+(?:-[a-z]+)+-\d+)\.(?:amazonaws\.(?:com|com\.cn|eu)|on\.aws)$`)
	googleHosts = regexp.MustCompile(`^(?:(?:[a-z0-9-]+\.)?gcr\.io|(?:[a-z0-9-]+-)?docker\.pkg\.dev)$`)
	azureHosts  = regexp.MustCompile(`^[a-z0-9-]+(?:\.[a-z0-9]+\.geo)?\.azurecr\.(?:io|cn|us)$`)
)

// token is a short-lived login to a cloud's registry.
type token struct {
	username, password string
	expires            time.Time
}

// cloud logs in to one cloud's registries with the identity that the process has
// there. Tokens are kept in memory only.
type cloud struct {
	title    string
	hosts    *regexp.Regexp
	newToken func(ctx context.Context, host string) (token, error)
	tokens   *cache.LRUExpireCache
}

func newCloud(title string, hosts *regexp.Regexp, newToken func(context.Context, string) (token, error)) *cloud {
	return &cloud{title: title, hosts: hosts, newToken: newToken, tokens: cache.NewLRUExpireCache(maxCloudTokens)}
}

func (c *cloud) login(ctx context.Context, repository name.Repository) (*authn.AuthConfig, error) {
	host := repository.RegistryStr()
	if !c.hosts.MatchString(host) {
		return nil, nil
	}
	if credential, found := c.tokens.Get(host); found {
		return credential.(*authn.AuthConfig), nil
	}
	given, err := c.newToken(ctx, host)
	if err != nil {
		return nil, fmt.Errorf("%s gave no login: %w", c.title, err)
	}
	credential := &authn.AuthConfig{Username: given.username, Password: given.password}
	c.tokens.Add(host, credential, min(time.Until(given.expires)-expiryMargin, maxTokenLife))
	return credential, nil
}

func amazonToken(ctx context.Context, host string) (token, error) {
	parts := amazonHosts.FindStringSubmatch(host)
	options := []func(*config.LoadOptions) error{config.WithRegion(parts[2])}
	if parts[1] == "-fips" {
		options = append(options, config.WithUseFIPSEndpoint(aws.FIPSEndpointStateEnabled))
	}
	settings, err := config.LoadDefaultConfig(ctx, options...)
	if err != nil {
		return token{}, err
	}
	answer, err := ecr.NewFromConfig(settings).GetAuthorizationToken(ctx, &ecr.GetAuthorizationTokenInput{})
	if err != nil {
		return token{}, err
	}
	if len(answer.AuthorizationData) == 0 {
		return token{}, errors.New("the answer has no token")
	}
	data := answer.AuthorizationData[0]
	decoded, err := base64.StdEncoding.DecodeString(aws.ToString(data.AuthorizationToken))
	if err != nil {
		return token{}, err
	}
	username, password, _ := strings.Cut(string(decoded), ":")
	return token{username, password, aws.ToTime(data.ExpiresAt)}, nil
}

func googleToken(ctx context.Context, _ string) (token, error) {
	source, err := google.DefaultTokenSource(ctx, "https://www.googleapis.com/auth/cloud-platform")
	if err != nil {
		return token{}, err
	}
	given, err := source.Token()
	if err != nil {
		return token{}, err
	}
	return token{"oauth2accesstoken", given.AccessToken, given.Expiry}, nil
}

// entraToken returns a token that is good for Azure's registries, and for nothing else.
func entraToken(ctx context.Context) (azcore.AccessToken, error) {
	credential, err := azidentity.NewDefaultAzureCredential(nil)
	if err != nil {
		return azcore.AccessToken{}, err
	}
	return credential.GetToken(ctx, policy.TokenRequestOptions{Scopes: []string{"https://containerregistry.azure.net/.default"}})
}

// azure trades a token of Entra ID for one of a registry.
type azure struct {
	transport http.RoundTripper
	identity  func(context.Context) (azcore.AccessToken, error)
}

func (a azure) token(ctx context.Context, host string) (token, error) {
	identity, err := a.identity(ctx)
	if err != nil {
		return token{}, err
	}
	form := url.Values{"grant_type": {"access_token"}, "service": {host}, "access_token": {identity.Token}}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, "https://"+host+"/oauth2/exchange", strings.NewReader(form.Encode()))
	if err != nil {
		return token{}, err
	}
	request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	// A transport follows no redirect, which would carry the token to another host.
	response, err := a.transport.RoundTrip(request)
	if err != nil {
		return token{}, err
	}
	defer func() { _ = response.Body.Close() }()
	if response.StatusCode != http.StatusOK {
		return token{}, fmt.Errorf("%s answered %d to the exchange of tokens", host, response.StatusCode)
	}
	var answer struct {
		RefreshToken string `json:"refresh_token"`
	}
	if err := json.NewDecoder(io.LimitReader(response.Body, maxCredentialBytes)).Decode(&answer); err != nil {
		return token{}, err
	}
	// Azure takes this name to mean that the password is a token.
	return token{"00000000-0000-0000-0000-000000000000", answer.RefreshToken, identity.ExpiresOn}, nil
}
