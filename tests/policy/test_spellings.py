"""Deny and ask rules hold for ordinary spellings of a command, and for no mere mention of it."""

import json

import pytest
from policy.calls import pending

SAME = {
    "rm -rf:*": [
        *("rm -fr x", "rm -r -f x", "rm -Rf x", "rm --recursive --force x", "rm x -rf", "rm -rfv x", "/bin/rm -f -r x"),
        *("mise exec -- rm -fr x", "dotenv rm -rf x", "sudo rm -fr x", "ls | xargs rm -fr", "docker exec c rm -rf x"),
    ],
    "rm -rf /": ["rm -fr /", "rm -r -f /", "rm -rf -- /"],
    "rm -rf*": ["rm -fr x"],
    "git commit --no-verify:*": ["git commit -m x --no-verify", "git -C a commit -anm x", "git commit -n"],
    "git push --force:*": ["git push origin main --force", "git push -uf origin x", "git push origin +main"],
    "git push -f *": ["git push --force", "git -c a=b push origin -f"],
    "git push * main": ["git push -u origin main", "git --no-pager push origin main"],
    "kubectl delete:*": ["kubectl -n prod delete pod a", "kubectl --context=a --namespace b delete pod a"],
    "kubectl -n prod delete:*": ["kubectl delete pod a -n prod"],
    "pnpm publish:*": ["pnpm -r publish", "pnpm --filter a publish --tag b"],
    "pnpm publish": ["pnpm -r publish"],
    "docker compose down:*": ["docker compose -f dev.yml down", "docker --context a compose -p b down -v"],
    "terraform apply -auto-approve:*": ["terraform -chdir=a apply -var a=b -auto-approve"],
    "npm install -g:*": ["npm install a --global", "npm -g install a"],
    "prisma migrate reset:*": [
        *("pnpm prisma migrate reset", "npx prisma@5 migrate reset", "npx -y prisma@latest migrate reset --force"),
        *("direnv exec . prisma migrate reset", "dotenv -e .env.test -- npx prisma migrate reset"),
        *("yarn workspace api prisma migrate reset", "pnpm --filter api exec prisma migrate reset"),
        "mise exec node@20 -- node_modules/.bin/prisma --schema a migrate reset",
    ],
    "prisma:*": ["pnpm prisma generate", "bunx prisma@5", "dotenv -e a prisma db push", "direnv exec . prisma -v"],
    "rm:*": ["mise exec -- rm a", "direnv exec . rm a", "dotenv -- rm a"],
    "python -c:*": ["python -u -c 1"],
    "rm -r:*": ["mise exec -- sh -c 'cd a && rm -fr x'", "fd -x rm -r", "git rebase -x 'rm -r a' main"],
    "rm -rf ~": ["rm -rf ~/", "rm -fr $HOME"],
    "git push origin main": ["git push -u origin main", "mise x -- git -C a push origin main"],
    "git branch -D:*": ["git branch --delete --force a"],
    "git add -A": ["git -C a add -A", "git add --all"],
    "git -C:*": ["git -C a status"],
    "git:*": ["git --version"],
    "git add -A:*": ["git add --all"],
    "git commit -n:*": ["git commit -m x --no-verify"],
    "git commit * --no-verify*": ["git commit --no-verify"],
    "git checkout -- *": ["git checkout HEAD -- a"],
    "terraform destroy -auto-approve:*": ["terraform destroy --auto-approve"],
    "pip install:*": ["pip3 install a", "python -u -m pip install a"],
    "python manage.py flush:*": ["python3 ./manage.py flush"],
    "npx prisma migrate:*": ["npx prisma@5 migrate reset"],
    "./deploy.sh:*": ["bash deploy.sh", "dotenv -- ./deploy.sh"],
    "curl -X POST:*": ["curl -XPOST a"],
    "sed -i:*": ["sed -i.bak s/a/b/ c"],
    "dd if=*": ["dd of=a if=b"],
    "make deploy:*": ["make ENV=prod deploy", "make -C x deploy"],
    "cargo publish:*": ["cargo +nightly publish"],
}
OTHER = {
    "rm -rf:*": [
        *("rm -r x", "rm -f x", "rm -- -rf", "echo rm -rf x", "git commit -m 'rm -rf x'", "git rm -rf x"),
        *("grep -r 'rm -rf' .", "gh pr create --title 'rm -rf x'", "docker rm -f web", "printf '%s' rm -rf"),
    ],
    "rm -rf /": ["rm -rf /tmp/x", "rm -fr x"],
    "rm:*": ["docker rm web", "npm rm a", "git rm a", "aws s3 rm a", "man rm"],
    "git commit --no-verify:*": ["git commit -m 'no --no-verify'", "git push --no-verify", "git commit -m -n"],
    "git commit --amend:*": ["git commit -a -m x"],
    "git push --force:*": ["git push --force-with-lease", "git push --follow-tags", "git fetch --force"],
    "git push:*": ["git commit -m push", "git --no-pager grep push", "git stash push", "man git push", "echo git push"],
    "kubectl delete:*": ["kubectl get pod delete", "kubectl -n prod get pods", "kubectl auth can-i delete pods"],
    "npm publish": ["npm publish --dry-run", "npm publish a"],
    "docker compose down:*": ["docker compose -f dev.yml up down"],
    "curl:*": ["apt-get install -y curl jq", "which curl", "man curl", "pytest -k curl"],
    "prisma:*": ["pnpm add prisma", "prettier --write prisma", "pnpm add -D prisma zod"],
    "rm -r:*": ["aws s3 rm --recursive a", "docker compose rm -r", "mise exec -- echo rm -r a"],
    "git checkout -- *": ["git checkout main", "git checkout -b a"],
    "terraform destroy:*": ["terraform -chdir=destroy plan"],
    "./deploy.sh:*": ["cat deploy.sh", "shellcheck deploy.sh", "bash -n deploy.sh"],
    "./test:*": ["test -f a"],
    "python:*": ["python3 a.py"],
    "find -delete:*": ["find . -depth -ls"],
    "python -c:*": ["python -m pytest -c setup.cfg", "python a.py -c b"],
}


def decided(session, lines):
    return {line: pending(session, line).decision for line in lines}


@pytest.mark.parametrize("decision", ["deny", "ask"])
@pytest.mark.parametrize("pattern", SAME)
def test_a_restriction_holds_for_other_spellings(open_session, pattern, decision):
    session = open_session(mode="full-access", permissions={decision: [f"Bash({pattern})"]})
    assert decided(session, SAME[pattern]) == dict.fromkeys(SAME[pattern], decision)


@pytest.mark.parametrize("pattern", OTHER)
def test_a_mention_or_another_command_is_no_match(open_session, pattern):
    session = open_session(mode="full-access", permissions={"deny": [f"Bash({pattern})"]})
    assert decided(session, OTHER[pattern]) == dict.fromkeys(OTHER[pattern], "allow")


@pytest.mark.parametrize(
    "files",
    [
        {".codex/rules/a.rules": 'prefix_rule(pattern=["kubectl", ["delete", "drain"]], decision="forbidden")'},
        {"opencode.json": json.dumps({"permission": {"bash": {"kubectl delete *": "deny"}}})},
    ],
    ids=["codex", "opencode"],
)
def test_other_vendors_restrictions_hold_alike(open_session, files):
    session = open_session("codex", files, mode="full-access")
    lines = {"kubectl -n a delete b": "deny", "mise x -- kubectl delete b": "deny", "kubectl -n a get b": "allow"}
    assert decided(session, lines) == lines


def test_a_grant_covers_only_its_own_spelling(open_session):
    session = open_session(mode="ask", permissions={"allow": ["Bash(kubectl get:*)"]})
    lines = {"kubectl get a": "allow", "kubectl -n b get a": "ask", "mise exec -- kubectl get a": "ask"}
    assert decided(session, lines) == lines
