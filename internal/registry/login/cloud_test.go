package login

import (
	"context"
	"encoding/base64"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore"
	"golang.org/x/oauth2"
)

// inMemory is a transport that dials nothing.
type inMemory http.HandlerFunc

func (handler inMemory) RoundTrip(request *http.Request) (*http.Response, error) {
	recorder := httptest.NewRecorder()
	handler(recorder, request)
	return recorder.Result(), nil
}

func TestACloudsTokenIsOnlyForItsRegistries(t *testing.T) {
	for host, owner := range map[string]*regexp.Regexp{
		"123456789012.dkr.ecr.eu-west-1.amazonaws.com":          amazonHosts,
		"123456789012.dkr.ecr-fips.us-gov-west-1.amazonaws.com": amazonHosts,
		"gcr.io":                      googleHosts,
		"eu.gcr.io":                   googleHosts,
		"europe-west4-docker.pkg.dev": googleHosts,
		"acme.azurecr.io":             azureHosts,

		"123456789012.dkr.ecr.s3.amazonaws.com":                nil,
		"123456789012.dkr.ecr.eu-west-1.amazonaws.com.example": nil,
		"notgcr.io":               nil,
		"gcr.io:5000":             nil,
		"acme.azurecr.io.example": nil,
	} {
		for _, hosts := range []*regexp.Regexp{amazonHosts, googleHosts, azureHosts} {
			c := newCloud("the cloud", hosts, func(context.Context, string) (token, error) { return token{}, nil })
			credential, err := c.login(t.Context(), repositoryOf(t, host+"/app"))
			check(t, err)
			if (credential != nil) != (hosts == owner) {
				t.Errorf("%s got %v from the cloud of %s", host, credential, hosts)
			}
		}
	}
}

func TestATokenIsKeptUntilShortlyBeforeItExpires(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		given := 0
		c := newCloud("Google", googleHosts, func(context.Context, string) (token, error) {
			given++
			return token{expires: time.Now().Add(10 * time.Minute)}, nil
		})
		for _, want := range []int{1, 1, 1, 2} {
			_, err := c.login(t.Context(), repositoryOf(t, "gcr.io/app"))
			check(t, err)
			if given != want {
				t.Errorf("%d tokens were asked for, want %d", given, want)
			}
			time.Sleep(3 * time.Minute)
		}
	})
}

func TestAmazon(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if signed := r.Header.Get("Authorization"); !strings.Contains(signed, "/eu-west-1/ecr/") {
			t.Errorf("the request is not signed for the registry's region: %s", signed)
		}
		encoded := base64.StdEncoding.EncodeToString([]byte("AWS:sesame"))
		_, _ = fmt.Fprintf(w, `{"authorizationData": [{"authorizationToken": %q, "expiresAt": 4000000000}]}`, encoded)
	}))
	defer server.Close()
	absent := filepath.Join(t.TempDir(), "absent")
	for key, value := range map[string]string{
		"AWS_ENDPOINT_URL": server.URL, "AWS_ENDPOINT_URL_ECR": server.URL, "AWS_IGNORE_CONFIGURED_ENDPOINT_URLS": "false",
		"AWS_ACCESS_KEY_ID": "id", "AWS_SECRET_ACCESS_KEY": "secret", "AWS_EC2_METADATA_DISABLED": "true",
		"AWS_CONFIG_FILE": absent, "AWS_SHARED_CREDENTIALS_FILE": absent, "AWS_PROFILE": "",
	} {
		t.Setenv(key, value)
	}
	got, err := amazonToken(t.Context(), "123456789012.dkr.ecr.eu-west-1.amazonaws.com")
	if err != nil || got.username != "AWS" || got.password != "sesame" || got.expires.Unix() != 4000000000 {
		t.Errorf("got %+v, %v", got, err)
	}
}

func TestGoogle(t *testing.T) {
	file := filepath.Join(t.TempDir(), "credentials.json")
	check(t, os.WriteFile(file, []byte(`{"type": "authorized_user", "client_id": "id", "client_secret": "secret", "refresh_token": "refresh"}`), 0o600))
	t.Setenv("GOOGLE_APPLICATION_CREDENTIALS", file)
	client := &http.Client{Transport: inMemory(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		_, _ = io.WriteString(w, `{"access_token": "sesame", "expires_in": 3600}`)
	})}
	got, err := googleToken(context.WithValue(t.Context(), oauth2.HTTPClient, client), "gcr.io")
	if err != nil || got.username != "oauth2accesstoken" || got.password != "sesame" || !got.expires.After(time.Now()) {
		t.Errorf("got %+v, %v", got, err)
	}
}

func TestAzure(t *testing.T) {
	a := azure{
		identity: func(context.Context) (azcore.AccessToken, error) { return azcore.AccessToken{Token: "entra"}, nil },
		transport: inMemory(func(w http.ResponseWriter, r *http.Request) {
			switch r.URL.String() {
			case "https://acme.azurecr.io/oauth2/exchange":
				_, _ = fmt.Fprintf(w, `{"refresh_token": "for %s at %s"}`, r.FormValue("access_token"), r.FormValue("service"))
			case "https://moved.azurecr.io/oauth2/exchange":
				http.Redirect(w, r, "https://elsewhere.example/", http.StatusTemporaryRedirect)
			default:
				t.Errorf("the token was sent to %s", r.URL)
			}
		}),
	}
	if got, err := a.token(t.Context(), "acme.azurecr.io"); err != nil || got.password != "for entra at acme.azurecr.io" {
		t.Errorf("got %+v, %v", got, err)
	}
	if _, err := a.token(t.Context(), "moved.azurecr.io"); err == nil {
		t.Error("a redirect gave a token")
	}
}
