apiVersion: v1
kind: Service
metadata: {name: front, labels: {tier: back, zone: a}}
