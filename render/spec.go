package render

import (
	"bytes"
	"encoding/json"
	"reflect"
	"sync"

	operatorv1 "github.com/openshift/api/operator/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/conversion"
	"k8s.io/apimachinery/pkg/runtime"
)

// Every kind has the fields ObjectMeta and Spec, so the functions in this file need no entry in the table of kinds.

func fieldOf(object Object, name string) reflect.Value {
	return reflect.ValueOf(object).Elem().FieldByName(name)
}

// specOf returns the part of an object that Perch owns. That is all of the spec, except for a MachineConfiguration.
func specOf(object Object) reflect.Value {
	if settings, ok := object.(*operatorv1.MachineConfiguration); ok {
		return reflect.ValueOf(&settings.Spec.NodeDisruptionPolicy).Elem()
	}
	return fieldOf(object, "Spec")
}

// MetadataOf returns an object's metadata. The two share their maps.
func MetadataOf(object Object) metav1.ObjectMeta {
	return fieldOf(object, "ObjectMeta").Interface().(metav1.ObjectMeta)
}

// WithMetadata returns an object's spec under other metadata, and without a status. The two share what the spec points to.
func WithMetadata(object Object, meta metav1.ObjectMeta) Object {
	result := reflect.New(reflect.TypeOf(object).Elem()).Interface().(Object)
	fieldOf(result, "ObjectMeta").Set(reflect.ValueOf(meta))
	specOf(result).Set(specOf(object))
	return result
}

var specEquality = sync.OnceValue(func() conversion.Equalities {
	equalities := equality.Semantic.Copy()
	_ = equalities.AddFunc(sameJSON) // It has the signature that is asked for.
	return equalities
})

// SameSpec compares entries as they are written and not what they decode to, because the MCO does.
func SameSpec(a, b Object) bool {
	return specEquality().DeepEqual(specOf(a).Interface(), specOf(b).Interface())
}

func sameJSON(a, b runtime.RawExtension) bool {
	if bytes.Equal(a.Raw, b.Raw) {
		return true
	}
	var x, y any
	return json.Unmarshal(a.Raw, &x) == nil && json.Unmarshal(b.Raw, &y) == nil && reflect.DeepEqual(x, y)
}
