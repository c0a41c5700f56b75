"""The one derivation, from facts to proposals. It is pure, and runs only forwards.

    judge      an issue, its histories and its facts   ->  Judged
    group      every issue's own assessment            ->  an Event for each, with borrowed evidence
    conclude   Judged and its Event                    ->  Assessment
    propose    Assessment                              ->  Plan, by `core/actions/rules/`
    row        Assessment and Plan                     ->  Row

`core/desk/issues/refresh.py` runs it for whatever has changed.
"""
