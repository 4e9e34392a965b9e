package apply

import (
	"bytes"
	"compress/gzip"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"nodeperch.dev/perch/api/v1alpha1"
	"nodeperch.dev/perch/render"
)

// A set is stored as gzipped JSON in one or more Secrets, because a set may hold credentials and may be larger than one
// object. The Secrets have no owner reference: a foreground deletion of the Rollout would delete them before its finalizer
// could roll back.
const (
	setType          corev1.SecretType = "nodeperch.dev/set.v1"
	setLabel                           = "nodeperch.dev/set"
	chunksAnnotation                   = "nodeperch.dev/chunks"
	chunkField                         = "chunk"
	chunkSize                          = 900 << 10
)

var errSetMissing = errors.New("the stored set is missing or damaged")

func chunkName(rollout, key string, index int) string {
	return fmt.Sprintf("%s-set-%s-%d", rollout, key, index)
}

// setStore reads and writes the Secrets of one Rollout's sets. It keeps the compressed bytes in memory, so that it can
// recreate Secrets that someone has deleted.
type setStore struct {
	rollout string
	packed  map[string][]byte
	// repaired is true once the Secrets have been compared with packed. events is the number of Secret events that had been
	// seen by then.
	repaired bool
	events   int64
}

func (s *setStore) remember(key string, packed []byte) {
	if s.packed == nil {
		s.packed = map[string][]byte{}
	}
	s.packed[key] = packed
}

func (s *setStore) save(ctx context.Context, c client.Client, key string, set render.Set) error {
	if s.packed[key] != nil {
		return nil
	}
	var packed bytes.Buffer
	zipper, _ := gzip.NewWriterLevel(&packed, gzip.BestSpeed) // It fails only on an unknown level.
	if err := errors.Join(json.NewEncoder(zipper).Encode(set), zipper.Close()); err != nil {
		return err
	}
	if err := s.write(ctx, c, key, packed.Bytes()); err != nil {
		return err
	}
	s.remember(key, packed.Bytes())
	return nil
}

func (s *setStore) write(ctx context.Context, c client.Client, key string, packed []byte) error {
	chunks := slices.Collect(slices.Chunk(packed, chunkSize))
	for index, chunk := range chunks {
		secret := &corev1.Secret{
			ObjectMeta: metav1.ObjectMeta{
				Namespace:   v1alpha1.Namespace,
				Name:        chunkName(s.rollout, key, index),
				Labels:      map[string]string{v1alpha1.OwnerLabel: s.rollout, setLabel: key},
				Annotations: map[string]string{chunksAnnotation: strconv.Itoa(len(chunks))},
			},
			Type:      setType,
			Immutable: new(true),
			Data:      map[string][]byte{chunkField: chunk},
		}
		if err := ensureSecret(ctx, c, secret); err != nil {
			return err
		}
	}
	return nil
}

// ensureSecret keeps a Secret that is right already, so that a controller that is killed while it writes a set gets further each time.
func ensureSecret(ctx context.Context, c client.Client, secret *corev1.Secret) error {
	if err := c.Create(ctx, secret.DeepCopy()); !apierrors.IsAlreadyExists(err) {
		return err
	}
	live := &corev1.Secret{}
	if err := c.Get(ctx, client.ObjectKeyFromObject(secret), live); err != nil {
		return err
	}
	if maps.Equal(secret.Labels, live.Labels) && maps.Equal(secret.Annotations, live.Annotations) && bytes.Equal(secret.Data[chunkField], live.Data[chunkField]) {
		return nil
	}
	// The damaged Secret is immutable, and the controller may delete only collections.
	if err := c.DeleteAllOf(ctx, secret, client.InNamespace(secret.Namespace), client.MatchingFields{"metadata.name": secret.Name}); err != nil {
		return err
	}
	return c.Create(ctx, secret)
}

func (s *setStore) load(ctx context.Context, c client.Reader, key string) (render.Set, error) {
	if packed := s.packed[key]; packed != nil {
		return unpack(packed)
	}
	packed, err := s.read(ctx, c, key)
	if err != nil {
		return render.Set{}, err
	}
	set, err := unpack(packed)
	if err == nil {
		s.remember(key, packed)
	}
	return set, err
}

func (s *setStore) read(ctx context.Context, c client.Reader, key string) ([]byte, error) {
	var packed []byte
	for index, chunks := 0, 1; index < chunks; index++ {
		var secret corev1.Secret
		err := c.Get(ctx, client.ObjectKey{Namespace: v1alpha1.Namespace, Name: chunkName(s.rollout, key, index)}, &secret)
		if apierrors.IsNotFound(err) {
			return nil, errSetMissing
		} else if err != nil {
			return nil, fmt.Errorf("reading set %s: %w", key, err)
		}
		chunks, _ = strconv.Atoi(secret.Annotations[chunksAnnotation]) // If it is damaged, gzip finds the data cut short.
		packed = append(packed, secret.Data[chunkField]...)
	}
	return packed, nil
}

func unpack(packed []byte) (render.Set, error) {
	var set render.Set
	var plain bytes.Buffer
	unzipper, err := gzip.NewReader(bytes.NewReader(packed))
	if err == nil {
		_, err = plain.ReadFrom(unzipper)
	}
	if err != nil || json.Unmarshal(plain.Bytes(), &set) != nil {
		return render.Set{}, errSetMissing
	}
	return set, nil
}

// repair loads each set that is not in memory yet, and recreates the Secrets that are missing or damaged. It does nothing
// unless there has been a Secret event since the last repair.
func (s *setStore) repair(ctx context.Context, c client.Client, keys []string, events int64) error {
	if s.repaired && s.events == events {
		return nil
	}
	for _, key := range keys {
		var err error
		if known := s.packed[key]; known == nil {
			_, err = s.load(ctx, c, key)
		} else if stored, readErr := s.read(ctx, c, key); readErr != nil && !errors.Is(readErr, errSetMissing) {
			err = readErr
		} else if !bytes.Equal(stored, known) {
			log.FromContext(ctx).Info("writing the Secrets of a stored set again", "set", key)
			err = s.write(ctx, c, key, known)
		}
		if err != nil && !errors.Is(err, errSetMissing) {
			return err
		}
	}
	s.repaired, s.events = true, events
	return nil
}

func (s *setStore) holdsOtherThan(keys []string) bool {
	return slices.ContainsFunc(slices.Collect(maps.Keys(s.packed)), func(key string) bool { return !slices.Contains(keys, key) })
}

// prune deletes the Secrets of the Rollout's sets, except for the sets whose keys are in keep.
func (s *setStore) prune(ctx context.Context, c client.Client, keep []string) error {
	unwanted := &metav1.LabelSelector{
		MatchLabels:      map[string]string{v1alpha1.OwnerLabel: s.rollout},
		MatchExpressions: []metav1.LabelSelectorRequirement{{Key: setLabel, Operator: metav1.LabelSelectorOpExists}},
	}
	if len(keep) > 0 {
		unwanted.MatchExpressions = append(unwanted.MatchExpressions,
			metav1.LabelSelectorRequirement{Key: setLabel, Operator: metav1.LabelSelectorOpNotIn, Values: keep})
	}
	selector, err := metav1.LabelSelectorAsSelector(unwanted)
	if err == nil {
		err = c.DeleteAllOf(ctx, &corev1.Secret{}, client.InNamespace(v1alpha1.Namespace), client.MatchingLabelsSelector{Selector: selector})
	}
	// Even a failed call may have deleted the Secrets, so their sets no longer count as saved.
	for key := range s.packed {
		if !slices.Contains(keep, key) {
			s.packed[key] = nil
		}
	}
	if err == nil {
		maps.DeleteFunc(s.packed, func(_ string, packed []byte) bool { return packed == nil })
	}
	return err
}
