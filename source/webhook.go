package source

import (
	"bytes"
	"cmp"
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"io"
	"net/http"
	"strings"
	"time"

	"github.com/fluxcd/pkg/apis/meta"
	"golang.org/x/time/rate"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"nodeperch.dev/perch/api/v1alpha1"
)

// The webhook's limits. The rate is for each GitRepository.
const (
	maxCallBytes   = 25 << 20 // The most that GitHub sends.
	maxHeaderBytes = 16 << 10
	maxCallTime    = 10 * time.Second
	callsPerSecond = 2
	callBurst      = 30
)

// Webhook lets a Git host ask for a fetch, at /hook/NAME for each GitRepository that has spec.webhook.
// It never parses what it is sent: all that a call can do is what perch reconcile does.
type Webhook struct {
	client client.Client
	access access
	clock  clock.PassiveClock
	limits memory[*rate.Limiter]
}

// NewWebhook returns the handler. The client should be cached, so that calls for unknown names cost no request.
func NewWebhook(client client.Client, secrets client.Reader, clock clock.PassiveClock) *Webhook {
	return &Webhook{client: client, access: newAccess(secrets, clock), clock: clock}
}

// SetupWithManager serves on an address. Every replica does, since a call reaches the leader as an annotation.
func (h *Webhook) SetupWithManager(mgr manager.Manager, address string) error {
	return mgr.Add(&manager.Server{Name: "webhook", ShutdownTimeout: new(time.Second), Server: &http.Server{
		Addr: address, Handler: h, MaxHeaderBytes: maxHeaderBytes, ReadTimeout: maxCallTime, WriteTimeout: 2 * maxCallTime,
	}})
}

func (h *Webhook) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	ctx, cancel := context.WithTimeout(r.Context(), maxCallTime)
	defer cancel()
	r.Body = http.MaxBytesReader(w, r.Body, maxCallBytes)
	status, err := h.answer(ctx, r)
	if err != nil {
		log.FromContext(ctx).Error(err, "Cannot serve a webhook call")
	}
	http.Error(w, http.StatusText(status), status)
}

func (h *Webhook) answer(ctx context.Context, r *http.Request) (int, error) {
	repo := h.repositoryFor(ctx, r.URL.Path)
	switch {
	case repo == nil:
		return http.StatusNotFound, nil
	case r.Method != http.MethodPost:
		return http.StatusMethodNotAllowed, nil
	case r.ContentLength > maxCallBytes:
		return http.StatusRequestEntityTooLarge, nil
	case !h.allow(repo.Name):
		return http.StatusTooManyRequests, nil
	}
	token, err := fromSecret(ctx, h.access, &repo.Spec.Webhook.SecretRef, webhookToken)
	if err != nil {
		return http.StatusServiceUnavailable, err
	}
	if status := authenticate(r, token); status != http.StatusOK {
		return status, nil
	}
	patch := client.MergeFrom(repo.DeepCopy())
	metav1.SetMetaDataAnnotation(&repo.ObjectMeta, meta.ReconcileRequestAnnotation, h.clock.Now().Format(time.RFC3339Nano))
	if err := h.client.Patch(ctx, repo, patch); err != nil {
		return http.StatusServiceUnavailable, err
	}
	return http.StatusAccepted, nil
}

// repositoryFor returns nil unless the path names a GitRepository that has a webhook.
func (h *Webhook) repositoryFor(ctx context.Context, path string) *v1alpha1.GitRepository {
	repo := &v1alpha1.GitRepository{}
	name, ok := strings.CutPrefix(strings.TrimSuffix(path, "/"), "/hook/")
	if !ok || h.client.Get(ctx, client.ObjectKey{Namespace: v1alpha1.Namespace, Name: name}, repo) != nil || repo.Spec.Webhook == nil {
		return nil
	}
	return repo
}

func (h *Webhook) allow(name string) (allowed bool) {
	h.limits.update(name, func(limiter **rate.Limiter) {
		if *limiter == nil {
			*limiter = rate.NewLimiter(callsPerSecond, callBurst)
		}
		allowed = (*limiter).AllowN(h.clock.Now(), 1)
	})
	return allowed
}

func webhookToken(data map[string][]byte) ([]byte, error) {
	token := bytes.TrimSpace(data["token"])
	if len(token) == 0 {
		return nil, errors.New("it needs the key token")
	}
	return token, nil
}

// authenticate wants the token itself, as GitLab sends it, or the body's HMAC, as GitHub, Gitea, Forgejo and Bitbucket do.
func authenticate(r *http.Request, token []byte) int {
	claimed, expected := r.Header.Get("X-Gitlab-Token"), string(token)
	signature := cmp.Or(r.Header.Get("X-Hub-Signature-256"), r.Header.Get("X-Gitea-Signature"), r.Header.Get("X-Forgejo-Signature"),
		r.Header.Get("X-Hub-Signature")) // Bitbucket's header comes last, since the other hosts put a SHA-1 into the header of that name.
	if signature != "" {
		mac := hmac.New(sha256.New, token)
		if _, err := io.Copy(mac, r.Body); err != nil {
			if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
				return http.StatusRequestEntityTooLarge
			}
			return http.StatusRequestTimeout
		}
		claimed, expected = strings.TrimPrefix(signature, "sha256="), hex.EncodeToString(mac.Sum(nil))
	}
	if !hmac.Equal([]byte(claimed), []byte(expected)) {
		return http.StatusUnauthorized
	}
	return http.StatusOK
}
