package localcluster

import (
	"context"
	"crypto/ed25519"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	certutil "k8s.io/client-go/util/cert"
	"k8s.io/client-go/util/keyutil"
)

// APIServerName is the common name in the API server's client certificate.
const APIServerName = "kube-apiserver"

// admissionConfiguration is the one of docs/install.md.
const admissionConfiguration = `apiVersion: apiserver.config.k8s.io/v1
kind: AdmissionConfiguration
plugins:
  - name: ValidatingAdmissionWebhook
    configuration: {apiVersion: apiserver.config.k8s.io/v1, kind: WebhookAdmissionConfiguration, kubeConfigFile: %[1]q}
  - name: MutatingAdmissionWebhook
    configuration: {apiVersion: apiserver.config.k8s.io/v1, kind: WebhookAdmissionConfiguration, kubeConfigFile: %[1]q}
`

// writeAdmissionConfiguration writes ClientCAFile, and the files that make the
// API server show that certificate to a webhook that asks for one. It returns
// the path for --admission-control-config-file.
func (c *Cluster) writeAdmissionConfiguration() (string, error) {
	public, private, err := ed25519.GenerateKey(rand.Reader)
	if err != nil {
		return "", err
	}
	template := &x509.Certificate{
		Subject: pkix.Name{CommonName: APIServerName}, NotAfter: time.Now().Add(tokenLifetime),
		ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageClientAuth},
	}
	cert, certErr := x509.CreateCertificate(rand.Reader, template, template, public, private)
	key, keyErr := x509.MarshalPKCS8PrivateKey(private)
	if err := errors.Join(certErr, keyErr); err != nil {
		return "", err
	}
	user := &clientcmdapi.AuthInfo{
		ClientCertificateData: pem.EncodeToMemory(&pem.Block{Type: certutil.CertificateBlockType, Bytes: cert}),
		ClientKeyData:         pem.EncodeToMemory(&pem.Block{Type: keyutil.PrivateKeyBlockType, Bytes: key}),
	}
	c.ClientCAFile = filepath.Join(c.dir, "webhook-client-ca.crt")
	kubeconfig, path := filepath.Join(c.dir, "webhook-client.kubeconfig"), filepath.Join(c.dir, "admission.yaml")
	return path, errors.Join(
		os.WriteFile(c.ClientCAFile, user.ClientCertificateData, 0o600),
		clientcmd.WriteToFile(clientcmdapi.Config{AuthInfos: map[string]*clientcmdapi.AuthInfo{"*": user}}, kubeconfig),
		os.WriteFile(path, fmt.Appendf(nil, admissionConfiguration, kubeconfig), 0o600),
	)
}

// RestartAPIServer stops the API server, calls whileDown, and starts it again
// with the same etcd, port and keys. It returns once the server is ready.
func (c *Cluster) RestartAPIServer(ctx context.Context, whileDown func() error) error {
	if c.env == nil {
		return errors.New("only the API server of a cluster from Start can be restarted")
	}
	api := c.env.ControlPlane.APIServer
	if err := api.Stop(); err != nil {
		return fmt.Errorf("stop the API server: %w", err)
	}
	downErr := whileDown()
	if err := api.Start(); err != nil {
		return errors.Join(downErr, fmt.Errorf("start the API server: %w\n%s", err, tail(c.log.Name())))
	}
	return errors.Join(downErr, Await(ctx, func(ctx context.Context) error {
		return c.Client.Discovery().RESTClient().Get().AbsPath("/readyz").Do(ctx).Error()
	}))
}
