// Package schema checks the manifests against Kubernetes's own types. It is a module of its own,
// so that building weighvane does not download them.
package schema

import (
	"os"
	"path/filepath"
	"testing"

	apps "k8s.io/api/apps/v1"
	core "k8s.io/api/core/v1"
	policy "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/json"
	"sigs.k8s.io/yaml"
)

// decode is as strict as the API server: a field that is unknown, repeated or in the wrong case fails.
func decode(t *testing.T, name string, into any) {
	t.Helper()
	text, err := os.ReadFile(filepath.Join("..", name))
	if err != nil {
		t.Fatal(err)
	}
	if text, err = yaml.YAMLToJSONStrict(text); err != nil {
		t.Fatalf("%s: %v", name, err)
	}
	if faults, err := json.UnmarshalStrict(text, into); err != nil || len(faults) > 0 {
		t.Fatalf("%s: %v %v", name, err, faults)
	}
}

func TestManifests(t *testing.T) {
	var (
		deployment apps.Deployment
		service    core.Service
		secret     core.Secret
		budget     policy.PodDisruptionBudget
	)
	manifests := map[string]struct {
		object runtime.Object
		kind   string
	}{
		"deployment.yaml":        {&deployment, "apps/v1, Kind=Deployment"},
		"service.yaml":           {&service, "/v1, Kind=Service"},
		"secret.example.yaml":    {&secret, "/v1, Kind=Secret"},
		"disruption-budget.yaml": {&budget, "policy/v1, Kind=PodDisruptionBudget"},
	}
	for name, manifest := range manifests {
		decode(t, name, manifest.object)
		if kind := manifest.object.GetObjectKind().GroupVersionKind().String(); kind != manifest.kind {
			t.Errorf("%s is a %s, want %s", name, kind, manifest.kind)
		}
	}
	var kustomization struct {
		APIVersion         string              `json:"apiVersion"`
		Kind               string              `json:"kind"`
		Resources          []string            `json:"resources"`
		Images             []map[string]string `json:"images"`
		ConfigMapGenerator []struct {
			Name  string   `json:"name"`
			Files []string `json:"files"`
		} `json:"configMapGenerator"`
	}
	decode(t, "kustomization.yaml", &kustomization)
	for _, name := range kustomization.Resources {
		if _, checked := manifests[name]; !checked {
			t.Errorf("%s is deployed but not checked", name)
		}
	}

	pod := deployment.Spec.Template
	for owner, selector := range map[string]labels.Set{
		"Deployment": deployment.Spec.Selector.MatchLabels, "Service": service.Spec.Selector, "budget": budget.Spec.Selector.MatchLabels,
	} {
		if len(selector) == 0 || !selector.AsSelector().Matches(labels.Set(pod.Labels)) {
			t.Errorf("the %s does not select the pods", owner)
		}
	}
	container := pod.Spec.Containers[0]
	references := [][2]string{
		{container.EnvFrom[0].SecretRef.Name, secret.Name},
		{container.Image, kustomization.Images[0]["name"]},
		{container.VolumeMounts[0].Name, pod.Spec.Volumes[0].Name},
		{pod.Spec.Volumes[0].ConfigMap.Name, kustomization.ConfigMapGenerator[0].Name},
		{service.Spec.Ports[0].TargetPort.String(), container.Ports[0].Name},
	}
	for _, probe := range []*core.Probe{container.LivenessProbe, container.ReadinessProbe} {
		references = append(references, [2]string{probe.HTTPGet.Port.String(), container.Ports[0].Name})
	}
	for _, pair := range references {
		if pair[0] != pair[1] {
			t.Errorf("a manifest refers to %q, but the name is %q", pair[0], pair[1])
		}
	}
}
