local objects = import 'objects.libsonnet';
function(count) [objects.configMap('%s-%d' % [std.extVar('app'), i]) for i in std.range(1, count)]
