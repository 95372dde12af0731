package localcluster

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"syscall"
	"time"

	admissionregistrationv1 "k8s.io/api/admissionregistration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Webhook is a sluice-webhook process that has only its ServiceAccount's
// rights. It keeps its ports and its log from one Start to the next. Its
// methods are for one goroutine at a time.
type Webhook struct {
	// URL is where it serves reviews, and HealthURL its probes and metrics.
	URL, HealthURL string
	// LogPath is the file that takes its output.
	LogPath string

	program string
	args    []string
	process *os.Process
	exited  chan struct{}
	exitErr error // set before exited is closed
}

// NewWebhook picks free loopback ports for a webhook, without starting it.
func (c *Cluster) NewWebhook(binary string) (*Webhook, error) {
	program, err := tether(c.dir, binary)
	if err != nil {
		return nil, err
	}
	var addrs [2]string
	for i := range addrs {
		if addrs[i], err = freeAddress(); err != nil {
			return nil, err
		}
	}
	w := &Webhook{URL: "https://" + addrs[0], HealthURL: "http://" + addrs[1], LogPath: program + ".log", program: program}
	w.args = []string{"--kubeconfig", c.SluiceKubeconfig, "--listen", addrs[0], "--webhook-url", w.URL, "--health-listen", addrs[1]}
	return w, nil
}

// Start starts the process and waits until it is ready. The flags follow the
// usual ones, and so override them. The context bounds only the start.
func (w *Webhook) Start(ctx context.Context, flags ...string) error {
	if w.running() {
		return errors.New("the webhook is already running")
	}
	log, err := os.OpenFile(w.LogPath, os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	defer func() { _ = log.Close() }()

	cmd := exec.Command(w.program, w.args...)
	cmd.Args = append(cmd.Args, flags...)
	cmd.Env = append(os.Environ(), "POD_NAMESPACE="+Namespace)
	cmd.Stdout, cmd.Stderr = log, log
	// In a group of its own, Ctrl-C reaches it only through Stop.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	if err := cmd.Start(); err != nil {
		return err
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	w.process, w.exited = cmd.Process, make(chan struct{})
	go func() {
		w.exitErr = cmd.Wait()
		close(w.exited)
		cancel()
	}()

	if err := Await(ctx, w.Ready); err != nil {
		if !w.running() {
			err = fmt.Errorf("it ended with %s", cmd.ProcessState)
		}
		w.Kill()
		return fmt.Errorf("start the webhook: %w\n%s", err, w.LogTail())
	}
	return nil
}

// Ready returns nil if the readiness probe passes.
func (w *Webhook) Ready(ctx context.Context) error {
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, w.HealthURL+"/readyz", http.NoBody)
	if err != nil {
		return err
	}
	resp, err := http.DefaultClient.Do(req)
	if err != nil {
		return err
	}
	defer func() { _ = resp.Body.Close() }()
	if resp.StatusCode != http.StatusOK {
		return fmt.Errorf("/readyz answered %s", resp.Status)
	}
	return nil
}

// PID is the process of the last Start.
func (w *Webhook) PID() int { return w.process.Pid }

// LogTail returns the last lines of the log.
func (w *Webhook) LogTail() string { return tail(w.LogPath) }

// Exited is closed when the process of the last Start has ended.
func (w *Webhook) Exited() <-chan struct{} { return w.exited }

// Stop is Terminate and then Wait.
func (w *Webhook) Stop() error {
	if w.process == nil {
		return nil
	}
	w.Terminate()
	return w.Wait()
}

// Terminate sends SIGTERM to the process of the last Start.
func (w *Webhook) Terminate() {
	_ = w.process.Signal(syscall.SIGTERM) // it may have ended already
}

// Wait waits for a process that was terminated. It returns an error unless the exit was clean.
func (w *Webhook) Wait() error {
	select {
	case <-w.exited:
	case <-time.After(stopTimeout):
		w.Kill()
	}
	if w.exitErr != nil {
		return fmt.Errorf("the webhook ended with %w\n%s", w.exitErr, w.LogTail())
	}
	return nil
}

// Kill ends the process as a crash would, and waits for it.
func (w *Webhook) Kill() {
	if w.running() {
		_ = w.process.Kill() // it may have ended already
		<-w.exited
	}
}

func (w *Webhook) running() bool {
	select {
	case <-w.exited:
		return false
	default:
		return w.process != nil
	}
}

// Unregister deletes Sluice's webhook configurations. They outlive the process
// on purpose, and would go on refusing writes.
func (c *Cluster) Unregister(ctx context.Context) error {
	for _, name := range []string{"validatingwebhookconfigurations", "mutatingwebhookconfigurations"} {
		configurations := c.Dynamic.Resource(admissionregistrationv1.SchemeGroupVersion.WithResource(name))
		list, err := configurations.List(ctx, metav1.ListOptions{})
		if err != nil {
			return err
		}
		for _, item := range list.Items {
			if item.GetLabels()["app.kubernetes.io/managed-by"] != "sluice" {
				continue
			}
			if err := configurations.Delete(ctx, item.GetName(), metav1.DeleteOptions{}); err != nil {
				return err
			}
		}
	}
	return nil
}
