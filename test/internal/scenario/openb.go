package scenario

import (
	"bytes"
	"encoding/csv"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
)

const (
	gpu         = corev1.ResourceName("nvidia.com/gpu")
	gpuModelKey = "example.com/gpu-model"
)

// openb is a production GPU cluster, from Alibaba's cluster-trace-gpu-v2023. Tasks
// arrive in order, none leaves, and GPUs are whole. The traces are published for
// research, and so are not part of this repository.
func openb(folder string) (*Scenario, error) {
	if folder == "" {
		return nil, errors.New("openb needs the folder of its traces")
	}
	nodes, err := readTrace(filepath.Join(folder, "openb_node_list_all_node.csv"), "sn", "model", "gpu")
	if err != nil {
		return nil, err
	}
	tasks, err := readTrace(filepath.Join(folder, "openb_pod_list_gpuspec33.csv"), "name", "gpu_spec", "num_gpu")
	if err != nil {
		return nil, err
	}
	s := &Scenario{}
	for _, row := range nodes {
		labels, allocatable := map[string]string{}, compute(row.cpuMillis, row.memoryMiB)
		allocatable[gpu] = amount(row.gpus, "")
		if row.models != "" {
			labels[gpuModelKey] = row.models
		}
		s.Inventory = append(s.Inventory, newNode(row.name, labels, allocatable))
	}
	for _, row := range tasks {
		pod := newPod(row.name, "task", compute(row.cpuMillis, row.memoryMiB))
		if r := &pod.Spec.Containers[0].Resources; row.gpus > 0 {
			r.Requests[gpu] = amount(row.gpus, "")
			r.Limits = corev1.ResourceList{gpu: r.Requests[gpu]}
		}
		if row.models != "" {
			pod.Spec.Affinity = onlyOn(labelIn(gpuModelKey, strings.Split(row.models, "|")...))
		}
		s.Workload = append(s.Workload, pod)
	}
	return s, nil
}

// traceRow is a node or a task. The two files differ only in their headings.
type traceRow struct {
	name, models               string
	gpus, cpuMillis, memoryMiB int
}

func readTrace(path, nameHeading, modelsHeading, gpusHeading string) (rows []traceRow, err error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	reader := csv.NewReader(bytes.NewReader(data))
	headings, err := reader.Read()
	if err != nil {
		return nil, fmt.Errorf("read %s: %w", path, err)
	}
	records, err := reader.ReadAll()
	if err != nil {
		return nil, fmt.Errorf("read %s: %w", path, err)
	}
	var columns []int
	for _, heading := range []string{nameHeading, modelsHeading, gpusHeading, "cpu_milli", "memory_mib"} {
		column := slices.Index(headings, heading)
		if column < 0 {
			return nil, fmt.Errorf("%s has no column %q", path, heading)
		}
		columns = append(columns, column)
	}
	for _, record := range records {
		row := traceRow{name: record[columns[0]], models: record[columns[1]]}
		for i, number := range []*int{&row.gpus, &row.cpuMillis, &row.memoryMiB} {
			if *number, err = strconv.Atoi(record[columns[2+i]]); err != nil {
				return nil, fmt.Errorf("read %s in %s: %w", row.name, path, err)
			}
		}
		rows = append(rows, row)
	}
	return rows, nil
}
