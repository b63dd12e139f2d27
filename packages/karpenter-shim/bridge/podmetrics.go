package main

import (
	"slices"
	"strconv"
	"strings"

	dto "github.com/prometheus/client_model/go"
)

var podIdentityLabels = []string{"name", "namespace", "owner"}

// mergePods takes the names of pods out of a family. The shim's port asks for no credentials, and another tenant's pod
// may reach it. The series that are then the same become one: pods are counted, and of their waits the longest stays.
func mergePods(family *dto.MetricFamily) {
	if !strings.HasPrefix(family.GetName(), "karpenter_pods_") || family.GetType() != dto.MetricType_GAUGE {
		return
	}
	byLabels := map[string]*dto.Gauge{}
	var merged []*dto.Metric
	for _, metric := range family.Metric {
		if isPlaceholder(metric) {
			continue
		}
		var labels []*dto.LabelPair
		key := ""
		for _, label := range metric.Label {
			if !slices.Contains(podIdentityLabels, label.GetName()) {
				labels = append(labels, label)
				key += strconv.Quote(label.GetValue())
			}
		}
		value := metric.GetGauge().GetValue()
		switch gauge := byLabels[key]; {
		case gauge == nil:
			byLabels[key] = &dto.Gauge{Value: &value}
			merged = append(merged, &dto.Metric{Label: labels, Gauge: byLabels[key]})
		case family.GetName() == "karpenter_pods_state":
			*gauge.Value += value
		default:
			*gauge.Value = max(*gauge.Value, value)
		}
	}
	family.Metric = merged
}

// isPlaceholder tells a pod that holds spare capacity. In a full pool it waits for good, and would hide the waits of workloads.
// ../src/spare/placeholders.ts names it.
func isPlaceholder(metric *dto.Metric) bool {
	getLabel := func(name string) string {
		for _, label := range metric.Label {
			if label.GetName() == name {
				return label.GetValue()
			}
		}
		return ""
	}
	return getLabel("namespace") == "kube-system" && strings.HasPrefix(getLabel("name"), "nodeyard-spare-")
}
