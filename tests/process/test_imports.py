from graphlib import TopologicalSorter

import grimp


def test_no_modules_import_each_other_in_a_cycle():
    """Imports inside functions, and those only for types, count too. A CycleError names the modules."""
    packages = ("bot", "cards", "clients", "domain", "handlers", "pipelines", "store")
    graph = grimp.build_graph(*packages, cache_dir=None)
    imports = {module: graph.find_modules_directly_imported_by(module) for module in graph.modules}
    order = list(TopologicalSorter(imports).static_order())
    assert order.index("clients.app_configuration") < order.index("clients.prompts")
