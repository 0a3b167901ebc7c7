package engine

import (
	"fmt"
	"slices"
	"testing"
)

func classYAML(name, provisioner, mode string) string {
	return fmt.Sprintf("{apiVersion: storage.k8s.io/v1, kind: StorageClass, metadata: {name: %s}, provisioner: %s, volumeBindingMode: %s}", name, provisioner, mode)
}

func claimSpec(class string) string {
	return "spec: {storageClassName: " + class + ", accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}"
}

// withLocalVolumes has one free volume on n1 and one on n3, and can make no more.
func withLocalVolumes(t *testing.T) *Snapshot {
	t.Helper()
	objects := []string{classYAML("local", "kubernetes.io/no-provisioner", "WaitForFirstConsumer")}
	for _, node := range []string{"n1", "n3"} {
		objects = append(objects, fmt.Sprintf(`{apiVersion: v1, kind: PersistentVolume, metadata: {name: on-%s}, status: {phase: Available},
  spec: {storageClassName: local, capacity: {storage: 2Gi}, accessModes: [ReadWriteOnce], local: {path: /data},
  nodeAffinity: {required: {nodeSelectorTerms: [{matchExpressions: [%s]}]}}}}`, node, is("kubernetes.io/hostname", node)))
	}
	return lab(t, objects...)
}

func TestEachReplicaTakesAVolumeOfItsOwn(t *testing.T) {
	for name, workload := range map[string]string{
		"claim templates": controllerYAML("StatefulSet", "replicas: 3, volumeClaimTemplates: [{metadata: {name: data}, "+claimSpec("local")+"}],", anyContainer),
		"ephemeral volumes": controllerYAML("Deployment", "replicas: 3,",
			"volumes: [{name: data, ephemeral: {volumeClaimTemplate: {"+claimSpec("local")+"}}}], "+anyContainer),
	} {
		d := placementsOf(t, withLocalVolumes(t), questionOf(t, workload)).Decisions
		expect(t, name, slices.Sorted(slices.Values([]string{d[0].Node, d[1].Node})), []string{"n1", "n3"})
		expect(t, name, d[2].Message, "0/3 nodes are available: 3 node(s) didn't find available persistent volumes to bind.")
		path := map[string]string{"claim templates": "spec.volumeClaimTemplates[data]", "ephemeral volumes": "spec.template.spec.volumes[data]"}[name]
		expect(t, name, conflictPaths(explanationOf(t, withLocalVolumes(t), questionOf(t, workload))), [][]string{{path}})
	}
}

func TestAnUnboundClaimOfAnImmediateClass(t *testing.T) {
	class, pod := classYAML("fast", "disk.example.com", "Immediate"), podYAML("p", "volumes: [{name: v, persistentVolumeClaim: {claimName: data}}], "+anyContainer)
	claim := "{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: data}, " + claimSpec("fast") + "}"

	// One that comes with the pod has yet to be provisioned; one in the inventory is stuck.
	d := placementsOf(t, lab(t, class), questionOf(t, claim, pod)).Decisions[0]
	expect(t, "a new claim", d.Outcome, Placed)
	expect(t, "it is said that its volume's place is unknown", len(d.Unmodelled), 1)
	d = placementsOf(t, lab(t, class, claim), questionOf(t, pod)).Decisions[0]
	expect(t, "an old claim", d.Message, "0/3 nodes are available: pod has unbound immediate PersistentVolumeClaims.")
}
